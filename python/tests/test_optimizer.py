import numpy as np
import pandas as pd
import pytest

import calibo


def test_it_finds_the_best_of_ranges_integers_and_levels():
    space = {
        "heat": (40.0, 120.0),
        "rate": calibo.Range(1e-4, 1, log=True),
        "layers": range(1, 6),
        "solvent": ["water", "THF", None],
    }
    optimizer = calibo.Optimizer(space, direction="maximize", seed=0)
    for _ in range(12):
        for point in optimizer.ask(3):
            assert type(point["layers"]) is int
            loss = ((point["heat"] - 80) / 20) ** 2 + (np.log10(point["rate"]) + 2) ** 2
            optimizer.tell(point, 2 * (point["solvent"] is None) - loss)
    (best, results), *_ = optimizer.best()
    assert best["solvent"] is None and results["objective"] > 1.8
    assert optimizer.predict([best])[0] == pytest.approx(results["objective"], abs=0.1)
    assert list(optimizer.importance())[-1] == "layers" and optimizer.validation().r_squared > 0.5
    assert optimizer.recommend()["heat"] == pytest.approx(80, abs=5)


def test_a_data_frame_is_a_pool_that_runs_out():
    pool = pd.DataFrame({"x": [1, 2, 3, 3], "kind": ["a", "b", "a", "a"]})
    optimizer = calibo.Optimizer(pool, target=2.0)
    optimizer.tell({"x": 1.0, "kind": "a"}, 1)
    optimizer.fail({"x": 2, "kind": "b"})
    for result in [3, 4]:
        point = optimizer.ask()
        assert point == {"x": 3, "kind": "a"}
        optimizer.tell(point, result)
    with pytest.raises(calibo.InputError, match="no candidate is left"):
        optimizer.ask()


def test_requirements_are_sorted_into_limits_and_outcomes():
    optimizer = calibo.Optimizer(
        {"a": (0, 1), "b": (0, 1)},
        direction={"gain": "maximize", "price": "minimize"},
        require=["a + b = 1", "heat <= 0.5"],
    )
    for _ in range(10):
        point = optimizer.ask()
        assert point["a"] + point["b"] == pytest.approx(1)
        optimizer.tell(point, dict.fromkeys(["gain", "price", "heat"], point["a"]))
    assert 0.4 < max(results["gain"] for _, results in optimizer.best()) <= 0.5


@pytest.mark.parametrize(
    "space, options, words",
    [
        ({"x": (0, 1)}, {}, "say what is sought"),
        ({"x": (0, 1)}, {"direction": "maximise"}, "did you mean `maximize`"),
        ({"x": (1, 0)}, {"direction": "minimize"}, "x: a range needs a lower bound"),
        ({"x": "ab"}, {"direction": "minimize"}, "a list of levels"),
        ({"x": (0, 1)}, {"target": 1, "require": "x >= 2"}, "meets `x >= 2`\nhelp: loosen"),
        ({}, {"direction": "minimize"}, "no input"),
    ],
)
def test_bad_input_raises_its_cause_and_cure(space, options, words):
    with pytest.raises(ValueError, match=words):
        calibo.Optimizer(space, **options)


def test_a_problem_takes_a_point_or_a_matrix():
    problem = calibo.Problem("Sphere", 3)
    assert problem([1, 2, 2]) == 9 and list(problem(np.eye(3))) == [1, 1, 1]
    assert problem.bounds.shape == (3, 2) and len(calibo.problems()) == 34
    with pytest.raises(calibo.InputError, match="has 3 inputs"):
        problem([1, 2])
