import io
from fractions import Fraction

import numpy as np
import pytest
from helpers import said
from PIL import Image

from hayrick.media import MEDIA
from hayrick.report import layout, points
from hayrick.report.cells import depth_grid
from hayrick.report.drawing import look, saved, style
from hayrick.report.figures import curves_figure, heat_map
from hayrick.report.nll_curves import nll_figures
from hayrick.report.runs import Report, Run
from hayrick.report.wording import percent
from hayrick.scores.scored import Scored
from hayrick.scores.summary import summarise
from hayrick.scores.verdicts import judge
from hayrick_scoring.records import UNSCORED

SCALES = {scale.unit: scale for scale in (medium.scale({"fps": 1}) for medium in MEDIA.values())}


def run_of(cases, replies, name="model"):
    """Each case has its own fields only, and each reply is an output or a status."""
    common = {"set": "hay", "version": "1", "digest": "0", "set_cases": len(cases), "task": "needle"}
    common |= {"unit": "tokens", "rule": "contains", "answers": ["42"], "question": "?"}
    cases = [common | {"id": str(number)} | case for number, case in enumerate(cases)]
    found = {
        case["id"]: said(reply, reply if reply in UNSCORED else "ok")
        for case, reply in zip(cases, replies, strict=True)
    }
    verdicts = [judge(case, found[case["id"]]) for case in cases]
    summary = summarise(cases, verdicts)
    return Run(name, Scored(cases, found, verdicts, summary, SCALES[cases[0]["unit"]], manifest={}))


def report_of(rows, strict=False, name="model", **fields):
    """Each row is a length, a depth, a target's position or None, and an output or a status."""
    cases = []
    for length, depth, position, _ in rows:
        needles = (
            []
            if position is None
            else [{"role": "target", "value": "42", "depth": depth, "position": position}]
        )
        cases.append({"length": length, "depth": depth, "needles": needles} | fields)
    return Report([run_of(cases, [row[3] for row in rows], name)], strict)


def three_needles(rule, reply):
    placed = [("oslo", "111", 11.0), ("lima", "222", 12.0), ("rome", "333", 88.0)]
    needles = [
        {"role": "target", "key": key, "value": value, "depth": depth, "position": int(depth)}
        for key, value, depth in placed
    ]
    case = {"rule": rule, "length": 100, "depth": None, "answers": ["111", "222", "333"], "needles": needles}
    return Report([run_of([case], [reply])])


def scores_by_row(report):
    grid = depth_grid(report, report.runs[0], "needle")
    return {grid.rows[row]: cell.scores for (_, row), cell in grid.cells.items()}


def shares(curves):
    return [point and point.share for point in curves.series[0][1]]


def cell_pixels(report):
    grid = depth_grid(report, report.runs[0], "needle")
    with style():
        figure = heat_map(report, report.runs[0], "needle")
        picture = Image.open(io.BytesIO(saved(figure, "png"))).convert("L")
    box, pixels = figure.axes[0].get_position(), np.asarray(picture)
    inside = pixels[
        int((1 - box.y1) * picture.height) : int((1 - box.y0) * picture.height),
        int(box.x0 * picture.width) : int(box.x1 * picture.width),
    ]
    rows = np.array_split(inside, len(grid.rows))
    return [[cell[5:-5, 5:-5] for cell in np.array_split(row, len(grid.lengths), axis=1)] for row in rows]


def test_each_outcome_is_drawn_in_its_place_and_apart_even_in_grey():
    replies = {
        (1, 0): "42",
        (2, 0): "no",
        (3, 0): "too_long",
        (1, 50): "error",
        (2, 50): "missing",
        (3, 50): "no",
    }
    rows = [(*at, 0, reply) for at, reply in replies.items()] + [(3, 50, 0, "error")]
    (right, miss, too_long), (error, missing, partly), no_case = cell_pixels(report_of(rows))
    assert right.min() > 200 and miss.max() < 50 and all(cell.min() == 255 for cell in no_case)
    assert all(cell.std() > 15 and cell.mean() > 120 for cell in (too_long, error, missing))
    assert np.median(partly) < 50 and partly.max() > 240


@pytest.mark.parametrize(("kind", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_a_figure_does_not_change_with_the_date(kind, start, monkeypatch):
    report, made = report_of([(1, 0, 0, "too_long")]), set()
    for epoch in ("0", "1000000000"):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", epoch)
        with style():
            made.add(saved(heat_map(report, report.runs[0], "needle"), kind))
    assert [data[:4] for data in made] == [start]


@pytest.mark.filterwarnings("error:Glyph")
def test_a_name_in_another_script_is_text_in_svg_and_never_boxes_in_png():
    # Of matplotlib's own fonts, STIX has the hiragana and DejaVu Sans does not. No font has the last character.
    report = report_of([(1, 0, 0, "42")], name="模型 Модель の \U0010fffd")
    with style():
        figure = heat_map(report, report.runs[0], "needle")
        assert "模型 Модель の" in saved(figure, "svg").decode()
        saved(figure, "png")
    assert "Модель の \\U0010fffd" in figure.axes[0].get_title("left")


def test_a_model_keeps_its_colour_on_an_nll_set_that_the_first_model_lacks():
    scored = report_of([(1, 0, 0, "42")]).runs[0].scored
    scored.summary["cumulative_nll"] = [{"position": 1, "mean": 2.0, "interval": None, "documents": 1}]
    (figure,) = nll_figures(Report([Run("second", scored, number=1)]), ["too few points"]).values()
    assert figure.axes[0].lines[0].get_color() == look(1)[0]


def test_strict_draws_the_strict_score():
    rows = [(1, 0, 0, "1423")]
    assert scores_by_row(report_of(rows)) == {"0%": [1]}
    assert scores_by_row(report_of(rows, strict=True)) == {"0%": [0]}


def test_values_in_the_wrong_order_are_a_miss_in_every_picture():
    report = three_needles("order", "333, 222, 111")
    assert scores_by_row(report) == {"10%": [0], "90%": [0]}
    found = [points.by_length(report, "needle"), *points.over_lengths(report, "needle")]
    assert [set(shares(curves)) - {None} for curves in found] == [{0}] * 3
    assert {cell.share for cell in report.runs[0].scored.cells("needle").values()} == {0}


def test_needles_marked_one_by_one_count_at_their_own_depths_and_a_case_once_in_a_cell():
    report = three_needles("pairs", "oslo: 111\nrome: 333")
    assert scores_by_row(report) == {"10%": [0.5], "90%": [1]}
    assert shares(points.by_depth(report, "needle")) == [0.5, 1]


@pytest.mark.parametrize(
    ("depths", "count", "rows"),
    [
        ([0, 10, 90], 11, [0, 1, 9]),
        ([50], 3, [1]),
        ([0, 33.3333, 66.6667, 100], 4, [0, 1, 2, 3]),
        ([1, 37, 99.5], 21, [0, 7, 20]),
        (range(101), 101, list(range(101))),
    ],
)
def test_the_depth_axis_is_even_and_skips_nothing(depths, count, rows):
    report = report_of([(1, depth, 0, "42") for depth in depths])
    grid = depth_grid(report, report.runs[0], "needle")
    assert (grid.rows[0], grid.rows[-1], len(grid.rows)) == ("0%", "100%", count)
    assert sorted(row for _, row in grid.cells) == rows


def test_a_length_that_was_not_scored_breaks_the_curve():
    report = report_of([(1, 0, 0, "42"), (2, 0, 0, "too_long"), (3, 0, 0, "no"), (3, 50, 0, "error")])
    scores, intervals, hollow = (
        curves_figure(report, "needle", points.by_length(report, "needle")).axes[0].lines
    )
    np.testing.assert_equal(scores.get_ydata(), [1, np.nan, 0])
    np.testing.assert_equal(hollow.get_ydata(), [np.nan, np.nan, 0])
    # Wilson's for 1 of 1, corrected for continuity.
    assert intervals.get_ydata()[:2] == pytest.approx([0.0546, 1], abs=1e-4)


def test_a_run_of_short_cases_alone_is_left_out_of_curves_that_pool_lengths():
    whole = report_of([(1, 0, 0, "42"), (2, 0, 0, "no")], name="whole")
    short = report_of([(1, 0, 0, "42"), (2, 0, 0, "too_long")], name="short")
    report = Report(whole.runs + short.runs)
    assert len(points.by_length(report, "needle").series) == 2
    depth, position = points.over_lengths(report, "needle")
    assert [run.name for curves in (depth, position) for run, _ in curves.series] == ["whole"] * 2
    assert depth.note.endswith("short.")


def test_audio_positions_are_binned_as_time():
    report = report_of([(60, 0, 79_999, "42"), (60, 50, 480_000, "no")], unit="seconds")
    edges, found = points.position_edges([60], report.scale), shares(points.by_position(report, "needle"))
    assert {edges[number]: share for number, share in enumerate(found) if share is not None} == {0: 1, 30: 0}


def test_a_task_with_no_target_has_a_score_and_no_depth():
    report = report_of([(10, None, None, "42")])
    assert scores_by_row(report) == {"no needle": [1]}
    assert points.over_lengths(report, "needle") == []


def test_long_video_is_labelled_with_durations():
    assert MEDIA["video"].scale({"fps": Fraction(1, 2)}, 2700).tick_lines(2700) == ["2700", "(1h 30min)"]
    assert MEDIA["video"].scale({"fps": 1}, 15).tick_lines(15) == ["15"]


def test_rounding_hides_no_miss_and_no_hit():
    assert [percent(share) for share in (1, 0.99999, 0.00001, 0)] == ["100.0%", ">99.9%", "<0.1%", "0.0%"]
    assert [layout.cell_number(share) for share in (1, 0.999, 0.001, 0)] == ["100", "99", "1", "0"]
