#!/usr/bin/env bash
# Builds the shipped models, exp/{base,medium,large}, from the recipe's own steps.
# See docs/shipped-models.md. Stages keep the numbers that they have in egs/timit/run.sh.
# shellcheck disable=SC2034,SC2154  # utils/recipe.sh reads and sets the options' variables
set -euo pipefail
prepare_options=(hold-out)
targets="age"

# shellcheck source=utils/recipe.sh
. "$(dirname "${BASH_SOURCE[0]}")/../timit/utils/recipe.sh"
jobs=(${nj:+--nj "$nj"} --cmd "$cmd")
age=("${jobs[@]}" --seed "$seed" --targets age)
height=("${jobs[@]}" --seed "$seed" --targets height)
noise=("$corpus"/surroundings/{noise,music} "${noise[@]}")

if stage 0 "Pool the corpora"; then
  steps/prepare_data.py --targets age --corpus "$corpus" \
    data "$recipe/prepare.py" "${prepare_arguments[@]}"
  # The TIMIT sample is the only check of height from audio, so its speakers are left out.
  steps/import_vowels.py --targets height --exclude data/local/checked_speakers \
    "$corpus/timit_vowel_formants.csv" data/height/train
fi

if stage 1 "Copies to learn from, and others to be checked on"; then
  steps/augment_data.py "${jobs[@]}" --seed "$seed" --config "$(conf augment)" \
    "${noise[@]/#/--noise=}" data/train data/train_augmented
  python3 "$recipe/make_checks.py" "${jobs[@]}" data/train accent_archive "${noise[1]}"
  # The larger encoder is slow, so it hears the copies of only a third of the speakers.
  python3 "$recipe/variant.py" --copies-of 0.33 data/sampled data/train_augmented
fi
list_sets data/train.checks
checks=("${tests[@]}")
list_sets data/sets

if stage 7 "Height, from measured vowels"; then
  steps/run_mean.py "${height[@]}" exp/height/mean data/height/train
  steps/run_vowel_ridge.py "${height[@]}" exp/height/vowel_ridge data/height/train
  steps/run_combined.py "${height[@]}" exp/height/combined data/height/train
fi

if stage 10 "Encoders and voice statistics"; then
  steps/make_embeddings.py "${jobs[@]}" --device "$device" --layers=3 \
    --encoder openai/whisper-base exp/encoder data/train_augmented "${checks[@]}"
  steps/make_embeddings.py "${jobs[@]}" --device "$device" --layers=7 --pooled-layers=6 \
    --encoder "${encoder:-openai/whisper-small}" exp/large_encoder data/sampled/train_augmented
  steps/make_voice.py "${jobs[@]}" --seed "$seed" --config "$(conf supervector)" \
    --without spotted_vowels exp/voice data/train_augmented "${checks[@]}"
  steps/run_mean.py "${age[@]}" exp/mean data/train
fi

# Trains $model in exp/$1/$model, on the data directories of those names that follow.
train_age() {
  local exp=exp/$1/$model sets=("${@:2}") name
  mkdir -p "$exp"
  for name in mean voice encoder large_encoder; do ln -sfnr "exp/$name" "$exp/$name"; done
  sets=("${sets[@]/data/data/$1/$model}")
  steps/run_kernel.py "${age[@]}" --config "$(conf kernel)" "${of_kernel[@]}" \
    --sources "voice ${source_of[$model]}" "$exp/kernel" "${sets[@]}"
  steps/run_combined.py "${age[@]}" --median=true --curve-penalties=10 \
    --without={encoder,voice} "$exp/combined" "${sets[@]}"
}

if stage 11 "Sex and age; export"; then
  declare -A source_of=([base]=supervector [medium]=encoder [large]=large_encoder)
  for model in base medium large; do
    copies=("${checks[@]}") of_sex=(--sex-from "${source_of[$model]}") of_kernel=()
    case $model in
      # Without an encoder, there is more noise, and a corpus more easily passes for an age.
      base) of_sex=() of_kernel=(--penalties=0.7 --corpus-guard=1) ;;
      large) copies=() ;;
    esac
    steps/run_voice.py "${age[@]}" --without={voice,supervector,spotted_vowels} "${of_sex[@]}" \
      exp/voice "exp/age/$model" data/train_augmented "${copies[@]}"
    # `predict` is seldom told the sex, so from here on the folds are not either.
    variant=(python3 "$recipe/variant.py" --sex "exp/age/$model/sex")
    "${variant[@]}" "data/age/$model" data/train_augmented "${copies[@]}"
    "${variant[@]}" --fold-by corpus "data/by_corpus/$model" data/train_augmented
    train_age age data/train_augmented "${copies[@]}"
    train_age by_corpus data/train_augmented
    steps/export_model.py "${jobs[@]}" --rules "$recipe/rules.json" --remarks "$recipe/remarks.md" \
      --bands age=13,18,30,50 "${tests[@]/#/--check=}" "${copies[@]/data/--check=data/age/$model}" \
      --part exp/height/combined data/height/train \
      --part "exp/age/$model/combined" "data/age/$model/train_augmented" \
      --left-out "exp/by_corpus/$model/combined" "data/by_corpus/$model/train_augmented" \
      "exp/$model"
  done
fi
