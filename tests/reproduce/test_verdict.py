import pytest
from factories import make_device, make_result, make_run

from benchive.archive import Archive
from benchive.queries.reproduction import judge, reproduced


def verdicts(before, after, model="H100", rounds=6):
    """Each side is a list of values or statuses, for variants of one benchmark."""

    def result(number, outcome):
        fields = {"status": outcome} if isinstance(outcome, str) else {"value": outcome}
        return make_result(variant={"n": str(number)}, rounds=rounds, spread=0.002, **fields)

    then = make_device(*map(result, range(9), before))
    now = make_device(*map(result, range(9), after), model=model, driver_version="590")
    archive, runs = Archive(), [make_run(device, rounds=rounds) for device in (then, now)]
    for run in runs:
        archive.add(run)
    outcomes = judge(archive, *runs, [(then, now)])
    return [outcome.verdict for outcome in outcomes], reproduced(outcomes)


@pytest.mark.parametrize(
    ("before", "after", "verdict", "holds"),
    [
        (100, 100.5, "same", True),
        (100, 50, "slower", False),
        (100, 200, "faster", False),
        (100, "invalid", "now fails", False),
        (100, "unsupported", "not run", False),
        ("invalid", "invalid", "fails as before", True),
        ("invalid", 100, "now works", False),
    ],
)
def test_on_like_hardware(before, after, verdict, holds):
    assert verdicts([before], [after]) == ([verdict], holds)


def test_one_round_cannot_excuse_a_large_difference():
    assert verdicts([100, 100], [3, 101], rounds=1) == (["slower", "inconclusive"], False)


def test_on_other_hardware_speed_is_free_and_ratios_are_not():
    alike = verdicts([10, 20, 40, 5], [100, 210, 440, "unsupported"], "B200")
    assert alike == (["same", "correct", "same", "cannot run"], True)
    assert verdicts([10, 20, 40], [100, 210, 40], "B200") == (
        ["correct", "same", "ratio differs"],
        False,
    )
    assert verdicts([10, 20], [100, "invalid"], "B200") == (["correct", "now fails"], False)
    assert verdicts([10], ["unsupported"], "B200") == (["cannot run"], False)
