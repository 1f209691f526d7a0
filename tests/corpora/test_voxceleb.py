import pytest
from corpus_files import SAVED_AS, write_files

from spkprofile.corpora.sheet import SheetOptions
from spkprofile.corpora.voxceleb import VoxCelebOptions, prepare_voxceleb
from spkprofile.errors import UserError

HEIGHTS = "VoxCeleb1 ID,height,sex,split\nid10001,170,M,TRAIN\nid10002,160,F,TEST\n"
CLIPS = [
    *("wav/id10001/-a_B/00001.wav", "wav/id10001/-a_B/00002.wav", "wav/id10001/c/00001.wav"),
    *("aac/id10001/c/00001.m4a", "test/id10002/d/00001.wav", "aac/id00012/e/00007.m4a"),
]


@pytest.fixture
def root(tmp_path):
    return write_files(tmp_path, dict.fromkeys(CLIPS, "") | {"height_celeb.csv": HEIGHTS})


def prepare(root, ages=None, max_clips=0):
    path = ages and write_files(root, {"ages": ages}) / "ages"
    return prepare_voxceleb(root, VoxCelebOptions(max_clips), SheetOptions(), ages=path).sets


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_heights_and_the_split_are_heightceleb_s(root, save):
    (root / "height_celeb.csv").write_bytes(save(HEIGHTS.replace(",", ";")))
    sets = prepare(root, max_clips=2)
    assert sets["train"]["wav.scp"] == {
        "id10001--a_B-00001": f"{root}/{CLIPS[0]}",
        "id10001-c-00001": f"{root}/{CLIPS[2]}",
    }
    assert (sets["test"]["spk2height"], sets["test"]["spk2gender"]) == (
        {"id10002": "160"},
        {"id10002": "f"},
    )


@pytest.mark.parametrize(
    "ages",
    [
        "id10001/-a_B 30\nid00012/e 50\n",
        "id10001/-a_B/00001 30\nid10001/-a_B/00002 30\nid00012/e/00007 50\n",
        "id10001--a_B-00001\t30\nid10001--a_B-00002\t30\nid00012-e-00007\t50\n",
        "Name,video_id,VoxCeleb_ID,speaker_age\nA,-a_B,id10001,30.0\nA,c,id10001,\nB,e,id00012,50\n",
        "speaker;video;segment;age\nid10001;-a_B;1;30\nid10001;-a_B;2;30\nid00012;e;7;50\n",
        "speaker,path,age\nid10001,wav/id10001/-a_B,30\nid00012,id00012/e/00007.m4a,50\n",
    ],
)
def test_ages_by_video_or_segment_label_those_clips_only(root, ages):
    write_files(
        root, {"vox2_meta.csv": "VoxCeleb2 ID ,VGGFace2 ID ,Gender ,Set\nid00012 ,n1 ,f ,dev"}
    )
    train = prepare(root, ages)["train"]
    assert train["utt2age"] == {
        "id10001--a_B-00001": "30",
        "id10001--a_B-00002": "30",
        "id00012-e-00007": "50",
    }
    assert train["spk2gender"] == {"id10001": "m", "id00012": "f"}


def test_ages_by_speaker_and_tables_that_do_not_fit(root):
    assert prepare(root, "id10001 20-29\n")["train"]["spk2age"] == {"id10001": "25"}
    with pytest.raises(UserError, match="line 2: id10001 is '31' here and '30' on line 1"):
        prepare(root, "id10001 30\nid10001 31\n")
    with pytest.raises(UserError, match="names no speaker, video or segment"):
        prepare(root, "id10009 30\n")
