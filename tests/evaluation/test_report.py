import html
import re

import pytest
from references import ROOT, call, need, rows_of

from spkprofile.evaluation.report.figures import drawn
from spkprofile.evaluation.report.parts import Figure
from spkprofile.kaldi.tables import write_table

ODD = "<b>&x_1"
# Runs in the page: what a reader would see as broken.
PROBE = """<script>addEventListener("load", () => { document.title = JSON.stringify({
  wide: document.documentElement.scrollWidth > innerWidth,
  broken: [...document.images].filter(image => !image.naturalWidth).length,
  bold: [...document.querySelectorAll("b")].filter(b => b.textContent.includes("x_1")).length,
  odd: document.body.textContent.includes("<b>&x_1")}) })</script>"""


@pytest.fixture(scope="module")
def own_tables(tmp_path_factory):
    """A report on nothing but a user's own estimates."""
    work, ages = tmp_path_factory.mktemp("own"), {ODD: 70, "=1+1": 20, "c": 40}
    write_table(work / "data/test/utt2spk", {name: name for name in ages})
    write_table(work / "data/test/spk2age", ages)
    write_table(work / "exp/mine/test/utt2age", dict.fromkeys(ages, 41))
    call(ROOT / "steps/make_report.py", "--nj=1", "data", "exp", cwd=work)
    return work / "exp"


def in_chromium(page, folder, width):
    (folder / "page.html").write_text(page.read_text("utf-8") + PROBE, "utf-8")
    options = ["--headless", "--no-sandbox", f"--user-data-dir={folder}/profile", "--dump-dom"]
    options += ["--disable-background-networking", f"--window-size={width},900"]
    done = call(need("chromium"), *options, (folder / "page.html").as_uri(), timeout=120)
    return html.unescape(re.search("<title>(.*?)</title>", done.stdout)[1])


@pytest.mark.parametrize("width", [500, 1400])
def test_the_page_fits_a_browser_and_shows_its_figures(demo_run, tmp_path, width):
    seen = in_chromium(demo_run / "exp/report.html", tmp_path, width)
    assert '"wide":false,"broken":0' in seen


def test_the_demos_page_is_whole_and_needs_no_other_file(demo_run):
    page, folder = (demo_run / "exp/report.html").read_text("utf-8"), demo_run / "exp/report"
    assert not re.search(r'<script|stylesheet|src="(?!data:)|url\(', page)
    assert "Synthetic speech" in page
    absent = re.findall(r'class="absent">(.*?):', page)
    assert absent == [
        "Published figures",
        "The random-start ablation",
        "Error under noise and through a telephone band",
    ]
    assert page.count("<img") == len(list(folder.glob("*.pdf"))) == len(list(folder.glob("*.png")))
    assert {p.stem for p in folder.glob("*.tsv")} == {p.stem for p in folder.glob("*.tex")}


def test_the_page_opens_with_every_systems_error_and_names_the_exported_one(demo_run):
    page = (demo_run / "exp/report.html").read_text("utf-8")
    assert re.search(r"<main>\s*<h2.*?</h2>\s*<section>\s*<figure class=.plot.>\s*<img", page)
    assert page.index("overview_age.pdf") < page.index("<table")
    assert re.search(
        "exported model, exp/model, is the system combined, which stacks .*voice", page
    )


@pytest.mark.parametrize("labels", [("men", "women", "25% dropped", "50% dropped"), ["W" * 14] * 3])
def test_no_legend_is_clipped(labels):
    def draw(axes):
        for number, label in enumerate(labels):
            axes.plot([0, number], label=f"{label}{number}")

    canvas = drawn(Figure("a", "", draw), synthetic=False)
    canvas.draw_without_rendering()
    box = canvas.legends[0].get_window_extent()
    assert len(canvas.legends[0].texts) == len(labels)
    assert 0 <= box.x0 < box.x1 <= canvas.bbox.width


def test_an_odd_id_stays_text_in_the_page(own_tables, tmp_path):
    assert '"bold":0,"odd":true' in in_chromium(own_tables / "report.html", tmp_path, 1000)


def test_an_odd_id_stays_text_in_latex_and_in_a_spreadsheet(own_tables):
    latex = (own_tables / "report/largest_errors.tex").read_text("utf-8")
    assert r"\textless{}b\textgreater{}\&x\_1" in latex
    rows = rows_of((own_tables / "report/largest_errors.tsv").read_text("utf-8"))
    assert [row["speaker"] for row in rows] == [ODD, "'=1+1", "c"]


@pytest.mark.parametrize(("women", "shown"), [(56, True), (8, False)])
def test_published_figures_stand_beside_ours_only_on_their_protocol(tmp_path, women, shown):
    for name, counts in {"train": (326, 136), "test": (112, women)}.items():
        sexes = {
            f"{name}{s}{n}": s for s, count in zip("mf", counts, strict=True) for n in range(count)
        }
        utt2spk = {f"{speaker}-{take}": speaker for speaker in sexes for take in range(10)}
        ages = {speaker: 20 + number % 30 for number, speaker in enumerate(sexes)}
        for table, values in {"utt2spk": utt2spk, "spk2gender": sexes, "spk2age": ages}.items():
            write_table(tmp_path / "data" / name / table, values)
    write_table(tmp_path / "data/corpus", {"name": "timit", "protocol": "the standard split"})
    write_table(tmp_path / "exp/dnn_var_pred/test/utt2age", dict.fromkeys(utt2spk, 30))
    call(ROOT / "steps/make_report.py", "--nj=1", "data", "exp", cwd=tmp_path)
    rows = rows_of((tmp_path / "exp/report/kalluri_tables_1_2.tsv").read_text("utf-8"))
    published = [row["age (years) men"] for row in rows if row.get("origin") == "published"]
    assert ("7.6" in published) == shown == bool(published)
