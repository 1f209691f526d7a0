import numpy as np
import pytest
from references import SMALL_DEMO, call

from spkprofile.kaldi.tables import read_numbers, read_table, write_table


@pytest.mark.slow
def test_joint_folds_estimates_each_speaker_without_their_label(tmp_path):
    def out_of_fold(*options):
        call(SMALL_DEMO[0], "--work", tmp_path, "--nj=1", "--stop-stage=6", *options)
        systems = ("dnn_var_pred", "dnn_seg_pred")
        return [read_numbers(tmp_path / f"exp/{name}/oof/spk2height") for name in systems]

    # With one cost, and no speakers who pick an epoch, a label can reach a model only by training.
    fixed = ("--set=svr.costs=1", "--set=joint_net.epochs=1", "--set=joint_net.stop-share=0")
    before = out_of_fold("--speakers=24", "--utterances=2", "--joint-folds", *fixed)
    folds = read_table(tmp_path / "data/train/spk2fold")
    heights = read_numbers(tmp_path / "data/train/spk2height")
    changed = min(heights)
    write_table(tmp_path / "data/train/spk2height", heights | {changed: heights[changed] + 30})
    peers = [name for name in folds if name[0] == changed[0] and folds[name] != folds[changed]]
    for old, new in zip(before, out_of_fold(), strict=True):
        assert old.keys() == folds.keys()
        assert new[changed] == pytest.approx(old[changed], abs=0.01)
        assert np.mean([new[name] - old[name] for name in peers]) > 0.5
