"""The neural grids' trainers against PyTorch, on the same examples: accuracy and time."""

import csv
import statistics

from measure import ROOT, Bench, measure, row

SEEDS = 5
# Dropout, learning rate, batch size and width.
IMAGE_SETTINGS = [(0.0, 1e-4, 232, 31), (0.27, 1.7e-3, 104, 151), (0.62, 1.4e-2, 40, 271)]
NEWS_SETTINGS = [(0.0, 1.2, 232, 31), (0.27, 5.6, 104, 151), (0.62, 10.0, 40, 271)]
STAGES = """
[stages.trials]
op = "{op}"
matrix.seed.count = {seeds}
inputs.examples = {examples}
params = {{ index = 0, seed = "${{seed}}", axes = "${{trial_axes}}"{more} }}
[stages.trial_rows]
op = "concat"
inputs.tables.stage = "trials"
publish."table.csv" = "results/trials.csv"
[vars.trial_axes]
epochs = 10
log_learning_rate = false
"""


def stages(kind: str, setting: tuple[float, float, int, int]) -> str:
    chosen = f'where = {{ images = "mnist", architecture = "{kind}" }}'
    op, examples = "image_grid", f'{{ stage = "image_examples", {chosen} }}'
    more = f', architecture = "{kind}"'
    if kind == "news":
        op, examples, more = "news_grid", '{ stage = "news_examples" }', ""
    axes = zip(["dropout", "learning_rate", "batch_size", "hidden"], setting, strict=True)
    spans = [f"{axis} = {{ from = {value}, to = {value}, count = 1 }}\n" for axis, value in axes]
    return STAGES.format(op=op, seeds=SEEDS, examples=examples, more=more) + "".join(spans)


def spread(accuracies: list[float]) -> str:
    return f"{100 * statistics.mean(accuracies):.1f} ± {100 * statistics.stdev(accuracies):.1f}"


def against_pytorch(bench: Bench) -> None:
    folder = bench.study()
    (folder / "data/downloads").symlink_to(bench.data)
    (folder / "stages/examples.toml").write_text(
        'stages.image_examples.publish."images.data" = "results/${images}-${architecture}"\n'
        'stages.news_examples.publish."texts.data" = "results/news"\n'
    )
    measure(folder, bench.calibo, "repro", "image_examples", "news_examples")
    row("Model", "Setting", "calibo, %", "PyTorch, %", "calibo, s", "PyTorch, s")
    for kind in ["ffnn", "cnn", "news"]:
        examples = folder / "results/quick" / ("news" if kind == "news" else f"mnist-{kind}")
        for setting in NEWS_SETTINGS if kind == "news" else IMAGE_SETTINGS:
            (folder / "stages/trials.toml").write_text(stages(kind, setting))
            ours = measure(folder, bench.calibo, "repro", "trial_rows", "-j1")
            rows = csv.DictReader((folder / "results/quick/trials.csv").read_text().splitlines())
            accuracies = [float(cells["accuracy"]) for cells in rows if cells["epochs"] == "10"]
            script = [bench.tool("python"), "benches/torch_grids.py", kind, examples, SEEDS]
            theirs = measure(ROOT, *script, *setting).json()
            seconds = ours.cpu_seconds / SEEDS, theirs["cpu_seconds"] / SEEDS
            row(kind, setting, spread(accuracies), spread(theirs["accuracies"]), *seconds)
