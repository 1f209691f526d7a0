"""The sections in order, written as one page and as a folder of tables and figures."""

import base64
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from spkprofile.evaluation.experiment import Experiment
from spkprofile.evaluation.report import (
    answer,
    conditions,
    estimates,
    figures,
    kalluri,
    provenance,
    systems,
    tables,
    training,
    williams,
)
from spkprofile.evaluation.report.parts import SYNTHETIC, Figure, Table
from spkprofile.evaluation.report.tracks import track_files
from spkprofile.runner.fingerprints import RECORDS
from spkprofile.runner.jobs import Needs, Runner

PAGE, FOLDER, TEMPLATE = "report.html", "report", "page.html.j2"
SECTIONS = {
    "The answer": answer.section,
    "Every system": systems.section,
    "After Kalluri et al. 2019": kalluri.section,
    "After Williams and Hansen 2013": williams.section,
    "Estimates and intervals": estimates.section,
    "Noise and telephone band": conditions.robustness,
    "Training": training.section,
    "What produced this": provenance.section,
}


def report_files(experiment: Experiment) -> list[Path]:
    """All that the report depends on. A step's record stands for the models that it wrote."""
    extras = [extra for path in experiment.tables for extra in path.parent.glob(f"{path.name}_*")]
    steps = provenance.current_records(experiment)
    records = [step.home / RECORDS / f"{step.name}.json" for step in steps]
    tracks = track_files(experiment.dirs[experiment.main_sets[0]])
    return [*experiment.files(), *extras, *records, *tracks]


def write_report(experiment: Experiment, out: Path, jobs: Runner, log_path: Path) -> None:
    import jinja2

    sections = {title: list(section(experiment)) for title, section in SECTIONS.items()}
    parts = [part for section in sections.values() for part in section]
    folder, synthetic = out / FOLDER, experiment.synthetic
    folder.mkdir()
    for table in (part for part in parts if isinstance(part, Table)):
        (folder / f"{table.name}.tsv").write_text(tables.as_tsv(table, synthetic), "utf-8")
        (folder / f"{table.name}.tex").write_text(tables.as_latex(table, synthetic), "utf-8")

    def render(share: Sequence[Figure]) -> dict[str, dict[str, bytes]]:
        return {figure.name: figures.rendered(figure, synthetic) for figure in share}

    shares = jobs.split([part for part in parts if isinstance(part, Figure)])
    images = {}
    for rendered in jobs.map(render, shares, log_path, Needs(modules=figures.MODULES)):
        for name, formats in rendered.items():
            images[name] = base64.b64encode(formats["png"]).decode()
            for suffix, content in formats.items():
                (folder / f"{name}.{suffix}").write_bytes(content)

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.tests["a"] = lambda part, kind: type(part).__name__ == kind
    template = environment.from_string((files(__package__) / TEMPLATE).read_text("utf-8"))
    page = template.render(
        corpus=experiment.corpus.get("name", experiment.exp.resolve().parent.name),
        targets=" and ".join(experiment.targets),
        warning=SYNTHETIC if synthetic else "",
        sections=sections,
        images=images,
        folder=FOLDER,
        tables=tables,
    )
    (out / PAGE).write_text(page, encoding="utf-8")
