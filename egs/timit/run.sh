#!/usr/bin/env bash
# The stage list, with TIMIT's settings. Every other recipe sets its own, then sources this file.
# shellcheck disable=SC2154  # utils/recipe.sh sets the options' variables
set -euo pipefail

if [[ -z ${prepare[*]:-} ]]; then
  prepare=(local/prepare_timit.py)
  prepare_options=(labels:path)
  targets="height age"
fi

# shellcheck source=utils/recipe.sh
. "$(dirname "${BASH_SOURCE[0]}")/utils/recipe.sh"
jobs=(${nj:+--nj "$nj"} --cmd "$cmd")

if stage 0 "Prepare and validate the data"; then
  steps/prepare_data.py ${test_sets[0]:+--test-sets "${test_sets[@]}"} --config "$(conf targets)" \
    --targets "$targets" ${corpus:+--corpus "$corpus"} ${cross_validate:+--cross-validate} \
    ${folds:+--folds "$folds"} ${group_by:+--group-by "$group_by"} \
    data "${prepare[@]}" "${prepare_arguments[@]}"
  list_sets data/sets
  [[ ! $ubm$encoder${embeddings[*]}${noise[*]} ]] || steps/check_inputs.py \
    ${ubm:+--ubm "$ubm"} ${encoder:+--encoder "$encoder" --config "$(conf encoder)"} \
    --device "$device" "${embeddings[@]/#/--embeddings=}" "${noise[@]/#/--noise=}" \
    data/train "${tests[@]}"
fi
system=("${jobs[@]}" --seed "$seed" --targets "$(cut -d' ' -f1 data/targets | xargs)")
scored=data/test
[[ ! $cross_validate ]] || scored=data/train
networks=(dnn_postr_svr dnn_var_pred dnn_seg_pred dnn_random_start)

if stage 1 "MFCCs and voice activity"; then
  mfcc=("${jobs[@]}" --config "$(conf mfcc)" --vad-config "$(conf vad)" --like data/train)
  steps/make_mfcc.py "${mfcc[@]}" data/train "${tests[@]}"
  # Each sex has its own models, so speakers of unknown sex are settled first.
  steps/assign_sex_groups.py "${jobs[@]}" data/train "${tests[@]}"
  # Harder copies of the scored set are just more data directories, which every system decodes.
  steps/shorten_data.py --config "$(conf shorten)" "$scored"
  if [[ $robustness ]]; then
    steps/degrade_data.py "${jobs[@]}" --seed "$seed" "${noise[@]/#/--noise=}" "$scored"
    list_sets "$scored.degraded"
    ((${#tests[@]} == 0)) || steps/make_mfcc.py "${mfcc[@]}" "${tests[@]}"
  fi
  list_sets data/sets "$scored.shortened" ${robustness:+"$scored.degraded"}
  steps/run_mean.py "${system[@]}" exp/mean data/train "${tests[@]}"
fi

if stage 2 "Universal background model" gmm_ubm_svr "${networks[@]}"; then
  # One mixture for both sexes: each has too few speakers to fill 256 components.
  steps/train_ubm.py "${jobs[@]}" --seed "$seed" --config "$(conf ubm)" \
    --frames-config "$(conf frames)" ${ubm:+--ubm "$ubm"} ${corpus:+--look-in "$corpus"} \
    data/train exp/ubm
fi

if stage 3 "Frame posteriors and first-order statistics" gmm_ubm_svr "${networks[@]}"; then
  steps/make_posteriors.py "${jobs[@]}" exp/ubm/final.dubm data/train "${tests[@]}"
fi

if stage 4 "SVR baseline" gmm_ubm_svr dnn_var_pred dnn_seg_pred dnn_random_start; then
  steps/run_svr.py "${system[@]}" --config "$(conf svr)" \
    exp/ubm exp/gmm_ubm_svr data/train "${tests[@]}"
fi

if stage 5 "Posterior network" "${networks[@]}"; then
  # A stand-in for the mixture that can be trained further. Its SVR should score as stage 4's.
  steps/train_posterior_net.py "${jobs[@]}" --seed "$seed" --device "$device" \
    --config "$(conf posterior_net)" exp/ubm data/train exp/posterior_net
  if wanted dnn_postr_svr; then
    steps/make_posteriors.py "${jobs[@]}" --device "$device" \
      exp/posterior_net/final.safetensors data/train "${tests[@]}"
    steps/run_svr.py "${system[@]}" --config "$(conf svr)" \
      exp/posterior_net exp/dnn_postr_svr data/train "${tests[@]}"
  fi
fi

if stage 6 "Joint network" dnn_var_pred dnn_seg_pred dnn_random_start; then
  joint=("${system[@]}" --device "$device" --config "$(conf joint_net)")
  start=(exp/ubm exp/gmm_ubm_svr exp/posterior_net)
  if wanted dnn_var_pred dnn_seg_pred; then
    steps/run_joint_net.py "${joint[@]}" ${joint_folds:+--folds} --windowed exp/dnn_seg_pred \
      "${start[@]}" exp/dnn_var_pred data/train "${tests[@]}"
  fi
  if [[ $random_start ]] && wanted dnn_random_start; then
    steps/run_joint_net.py "${joint[@]}" ${cross_validate:+--folds} --random-start=true \
      "${start[@]}" exp/dnn_random_start data/train "${tests[@]}"
  fi
fi

if stage 7 "Vowels, formants and their regression" mftr vowel_ridge fusion; then
  steps/make_formants.py "${jobs[@]}" --config "$(conf formants)" data/train "${tests[@]}"
  # Vowel times are the corpus's own, or aligned from its text, or spotted: the best at hand.
  steps/measure_vowels.py "${jobs[@]}" --config "$(conf vowels)" data/train "${tests[@]}"
  if wanted mftr fusion; then
    steps/run_mftr.py "${system[@]}" --config "$(conf mftr)" exp/mftr data/train "${tests[@]}"
  fi
  if wanted vowel_ridge; then
    steps/run_vowel_ridge.py "${system[@]}" --config "$(conf vowel_ridge)" \
      exp/vowel_ridge data/train "${tests[@]}"
  fi
fi

if stage 8 "One mixture a class" gmm_hdbc fusion; then
  steps/run_gmm_hdbc.py "${system[@]}" --config "$(conf gmm_hdbc)" \
    exp/gmm_hdbc data/train "${tests[@]}"
fi

if stage 9 "Fusion of the regression and the classes" fusion; then
  steps/run_fusion.py "${system[@]}" exp/mftr exp/gmm_hdbc exp/fusion data/train "${tests[@]}"
fi

if stage 10 "Degraded copies and embeddings" voice "${vectors[@]}"; then
  # Stages 10 and 11 also learn from short, noisy, echoing and compressed copies, so that their
  # estimates and intervals hold for such audio.
  steps/augment_data.py "${jobs[@]}" --seed "$seed" --config "$(conf augment)" \
    "${noise[@]/#/--noise=}" data/train data/train_augmented
  if [[ -f data/train_augmented/utt2spk ]]; then
    sets=(data/train_augmented "${tests[@]}")
    if [[ $encoder ]] && wanted encoder; then
      steps/make_embeddings.py "${jobs[@]}" --device "$device" --config "$(conf encoder)" \
        --encoder "$encoder" exp/encoder "${sets[@]}"
    fi
    for table in "${embeddings[@]}"; do
      wanted "${table%%=*}" || continue
      steps/make_embeddings.py "${jobs[@]}" --embeddings "${table#*=}" \
        "exp/${table%%=*}" "${sets[@]}"
    done
    for name in "${vectors[@]}"; do
      wanted "$name" || continue
      steps/run_ridge.py "${system[@]}" --config "$(conf ridge)" \
        "exp/$name" embedding.scp "exp/$name" "${sets[@]}"
    done
  fi
fi

# The copies are missing only when a partial run is being scored.
if stage 11 "Combine, calibrate and export" voice && [[ -f data/train_augmented/utt2spk ]]; then
  # What the papers' features normalise away: pitch, voice quality and the long-term spectrum.
  steps/make_voice.py "${jobs[@]}" --seed "$seed" --config "$(conf supervector)" \
    "${left_out[@]/#/--without=}" exp/voice data/train_augmented "${tests[@]}"
  of_sex=()
  if [[ $encoder ]] && wanted encoder; then of_sex=(--sex-from encoder); fi
  steps/run_voice.py "${system[@]}" --config "$(conf voice)" "${left_out[@]/#/--without=}" \
    "${of_sex[@]}" exp/voice exp data/train_augmented "${tests[@]}"
  if wanted kernel; then
    steps/run_kernel.py "${system[@]}" --config "$(conf kernel)" \
      --sources "voice supervector${encoder:+ encoder}" exp/kernel data/train_augmented "${tests[@]}"
  fi
  if wanted combined; then
    steps/run_combined.py "${system[@]}" --without encoder "${vectors[@]/#/--also=}" \
      --augmented data/train_augmented exp/combined data/train "${tests[@]}"
    steps/export_model.py --part exp/combined data/train_augmented --features data/train exp/model
  fi
fi

if stage 12 "Score and report"; then
  steps/score.py data exp
  steps/make_report.py "${jobs[@]}" data exp
fi
