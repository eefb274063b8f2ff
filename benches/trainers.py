"""The neural grids' trainers against PyTorch, on one thread and at full size: accuracy and time."""

import csv
import statistics

from measure import ROOT, Bench, measure, row

# PyTorch takes minutes for one CNN.
SEEDS = {"ffnn": 3, "cnn": 1, "news": 3}
# Dropout, learning rate, batch size and width, from the middle of each grid.
SETTINGS = {
    "ffnn": (0.27, 1.7e-3, 104, 151),
    "cnn": (0.27, 1.7e-3, 128, 151),
    "news": (0.27, 5.6, 104, 151),
}
# News takes the official test file alone, which needs one download.
NEWS = "grid_sizes.large.news={training=5700,validation=1900}", "grid_sizes.large.news_file=test"
SIZE = ["--set", "grid_size=large", "--set", NEWS[0], "--set", NEWS[1], "--tag", "large"]
STAGES = """
[stages.trials]
op = "{op}"
matrix.seed.count = {seeds}
inputs.examples = {examples}
params.index = 0
params.seed = "${{seed}}"
params.axes = "${{trial_axes}}"
params.dropout_in_validation = true
{more}
[stages.trial_rows]
op = "concat"
inputs.tables.stage = "trials"
publish."table.csv" = "results/trials.csv"
[vars.trial_axes]
epochs = 10
log_learning_rate = false
"""


def stages(kind: str) -> str:
    chosen = f'where = {{ images = "mnist", architecture = "{kind}" }}'
    op, examples = "image_grid", f'{{ stage = "image_examples", {chosen} }}'
    more = (
        f'params.architecture = "{kind}"\n'
        f'params.dropout_twice = "${{grid_recipes.authors.{kind}.dropout_twice}}"\n'
        'params.normalisation = "${grid_recipes.authors.normalisation.mnist}"'
    )
    if kind == "news":
        op, examples, more = "news_grid", '{ stage = "news_examples" }', "params.keep_order = true"
    axes = zip(["dropout", "learning_rate", "batch_size", "hidden"], SETTINGS[kind], strict=True)
    spans = [f"{axis} = {{ from = {value}, to = {value}, count = 1 }}\n" for axis, value in axes]
    return STAGES.format(op=op, seeds=SEEDS[kind], examples=examples, more=more) + "".join(spans)


def spread(accuracies: list[float]) -> str:
    mean = f"{100 * statistics.mean(accuracies):.1f}"
    return f"{mean} ± {100 * statistics.stdev(accuracies):.1f}" if accuracies[1:] else mean


def against_pytorch(bench: Bench) -> None:
    folder = bench.study()
    (folder / "data/downloads").symlink_to(bench.data)
    (folder / "stages/examples.toml").write_text(
        'stages.image_examples.publish."images.data" = "results/${images}-${architecture}"\n'
        'stages.news_examples.publish."texts.data" = "results/news"\n'
    )
    measure(folder, bench.calibo, "repro", "image_examples", "news_examples", *SIZE)
    results = folder / "results/large"
    # Later runs publish other targets, so the examples are moved out of their way.
    examples = results.rename(folder / "examples")
    row("Model", "Setting", "calibo, %", "PyTorch, %", "calibo, s", "PyTorch, s")
    for kind, setting in SETTINGS.items():
        (folder / "stages/examples.toml").write_text(stages(kind))
        ours = measure(folder, bench.calibo, "repro", "trial_rows", "-j1", *SIZE)
        rows = csv.DictReader((results / "trials.csv").read_text().splitlines())
        accuracies = [float(cells["accuracy"]) for cells in rows if cells["epochs"] == "10"]
        file = examples / ("news" if kind == "news" else f"mnist-{kind}")
        script = [bench.tool("python"), "benches/torch_grids.py", kind, file, SEEDS[kind]]
        theirs = measure(ROOT, *script, *setting).json()
        seconds = ours.cpu_seconds / SEEDS[kind], theirs["cpu_seconds"] / SEEDS[kind]
        row(kind, setting, spread(accuracies), spread(theirs["accuracies"]), *seconds)
