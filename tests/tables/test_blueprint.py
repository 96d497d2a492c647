import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from statpredict.core.limits import Limits
from statpredict.core.packing import pack, unpack
from statpredict.errors import Invalid, TooLarge
from statpredict.models.selection.problem import Problem, ProblemSpec
from statpredict.models.tasks import TASKS
from statpredict.tables.batch import Batch, TableFile
from statpredict.tables.encoding.blueprint import Blueprint, learn_blueprint
from statpredict.tables.encoding.categories import CategoryFeature
from statpredict.tables.encoding.columns import Style
from statpredict.tables.encoding.numbers import NumberFeature
from statpredict.tables.reading import read_query
from tests.tables.tabular import LIMITS, encode, learn, read

FLATS = [
    {"size": 1, "floor": 2, "lift": "yes", "colour": "red"},
    {"size": None, "floor": 4, "lift": "no", "colour": "RED"},
    {"size": 2, "floor": 0, "lift": "no", "colour": "blue"},
    {"size": 6, "floor": 2, "lift": "no", "colour": "green"},
    {"size": 3, "floor": 2, "lift": "no", "colour": "red"},
]
POOLED = [[text] for text in ["a"] * 20 + ["b"] * 20 + ["c", "d"]]


def people(count):
    return [{"name": f"person {i}", "age": 20 + i * 7 % 50} for i in range(count)]


def test_columns():
    blueprint, notes = learn(FLATS)
    assert blueprint.columns.names == (
        ("size", "floor", "lift=yes", "colour=blue", "colour=green", "colour=red")
    )
    assert (blueprint.columns.blocks, notes) == (((2, 3), (3, 6)), ())
    assert encode(blueprint, FLATS[:2]) == ([[1, 2, 1, 0, 0, 1], [3, 4, 0, 0, 0, 1]], [(1, "size")])
    assert unpack(pack(blueprint), Blueprint) == blueprint


def test_what_is_filled_depends_on_unknown():
    blueprint, _ = learn(FLATS)
    for change, unknown, cause in [
        ({"floor": None}, None, "Row 0 has no value for feature 'floor'"),
        ({"colour": "pink"}, None, "Row 0 has the new category 'pink'"),
        ({"size": None}, "refuse", "Row 0 has no value for feature 'size'"),
    ]:
        with pytest.raises(Invalid, match=cause):
            encode(blueprint, [FLATS[0] | change], unknown)
    matrix, filled = encode(blueprint, [{"size": 5, "colour": "pink"}], "impute")
    assert matrix == [pytest.approx([5, 2, 0, 0, 0, 1])]
    assert filled == [(0, "floor"), (0, "lift"), (0, "colour")]


def test_the_pool_takes_rare_and_new_categories():
    blueprint, _ = learn(POOLED)
    assert blueprint.columns.names == ("x0=a", "x0=b", "x0=(other)")
    assert encode(blueprint, [["c"], ["new"]]) == ([[0, 0, 1]] * 2, [])
    with pytest.raises(Invalid, match="Row 1 has the new category"):
        encode(blueprint, [["c"], ["new"]], "refuse")


@pytest.mark.parametrize(("categories", "each"), [(2, 2), (3, 1), (25, 4), (30, 100)])
def test_evenly_spread_categories_are_all_used(categories, each):
    codes = list(range(categories)) * each
    blueprint, notes = learn([[f"c{code}"] for code in codes], codes)
    assert (len(blueprint.features[0].categories), notes) == (categories, ())


def test_a_few_categories_beside_a_coarser_feature_are_used():
    assert learn([[f"c{i % 6}", i % 3] for i in range(24)], [i % 6 for i in range(24)])[1] == ()


def test_noisy_labels_show_that_repeats_are_samples():
    x = [[f"product {i % 30}", i % 30 * 2.5] for i in range(120)]
    assert learn(x, [i % 7 == 0 for i in range(120)], task="classification")[1] == ()


def test_a_tick_box_keeps_its_blanks_apart():
    blueprint, _ = learn([["x"], [None], ["x"]])
    assert encode(blueprint, [["X"], [""]])[0] == [[1], [0]]


def test_declared_codes_are_categories_however_they_are_written():
    blueprint, _ = learn([[1], [2], [3]], categorical=("x0",))
    assert encode(blueprint, [[2.0], ["2"], ["2.0"]])[0] == [[0, 1, 0]] * 3


def test_numbers_sent_as_text_are_noted():
    assert "taken as categories" in learn([["1"], ["2"]])[1][0]


@pytest.mark.parametrize("count", [6, 200])
@pytest.mark.parametrize("copies", [1, 2, 10])
def test_names_are_left_out_however_often_they_are_posted(count, copies):
    y = list(range(count))
    for blueprint, notes in (
        learn(people(count) * copies, y * copies),
        learn(people(count), y, [copies] * count),
    ):
        assert blueprint.names == ("age",)
        assert "'name' was left out: its values are nearly all distinct" in notes[0]


def test_a_few_odd_cells_are_filled_and_listed():
    blueprint, _ = learn(FLATS)
    odd = [FLATS[0] | {"floor": None}, FLATS[0] | {"colour": "pink"}]
    assert encode(blueprint, odd + FLATS[:1] * 18)[1] == [(0, "floor"), (1, "colour")]
    with pytest.raises(Invalid, match=r"Row 0 has no value.* 2 of the 39 rows"):
        encode(blueprint, odd[:1] * 2 + FLATS[:1] * 37)


def test_being_missing_is_information():
    x = [[None, None]] * 5 + [[1, "attached"], [3, "detached"]] * 10
    blueprint, _ = learn(x)
    assert blueprint.columns.names == (
        ("x0", "x0=(missing)", "x1=(missing)", "x1=attached", "x1=detached")
    )
    assert encode(blueprint, x[4:6])[0] == [[2, 1, 1, 0, 0], [1, 0, 0, 1, 0]]
    native = blueprint.in_style(Style(codes=True, open_gaps=True))
    assert native.columns.cardinalities == (0, 3)
    np.testing.assert_array_equal(encode(native, x[4:7])[0], [[np.nan, 0], [1, 1], [3, 2]])


def test_case_counts_only_where_both_spellings_are_common():
    blueprint, _ = learn([[text] for text in ["AA"] * 60 + ["aa"] * 8 + ["b"] * 60 + ["B"] * 2])
    assert blueprint.columns.names == ("x0=AA", "x0=aa", "x0=b")
    assert encode(blueprint, [["aa"], ["B"]])[0] == [[0, 1, 0], [0, 0, 1]]
    with pytest.raises(Invalid, match="new category 'Aa'"):
        encode(blueprint, [["Aa"]])


def test_a_table_with_nothing_to_use_says_why():
    with pytest.raises(Invalid, match=r"No feature is left.*distinct.*no values.*one value"):
        learn([[f"id{i}", None, "same"] for i in range(20)])
    with pytest.raises(Invalid, match="weight 0"):
        learn([[1]], [1], [0])


@pytest.mark.parametrize("seed", range(10))
def test_weights_repeat_rows_in_any_order(seed):
    rng = np.random.default_rng(seed)
    texts = [None, "a", "A", "b", "c", "d", "e"]
    shares = [0.1, 0.3, 0.3, 0.2, 0.04, 0.03, 0.03]
    x = [[rng.normal() if i % 5 else None, texts[rng.choice(7, p=shares)]] for i in range(50)]
    weights = rng.integers(0, 3, 50)
    rows = rng.permutation(np.repeat(np.arange(50), weights)).tolist()
    assert learn(x, None, weights.tolist()) == learn([x[row] for row in rows], rows)


def test_the_fill_follows_offset_and_units():
    def fill(values):
        return learn([[None], *([value] for value in values)])[0].features[0].fill

    assert fill([1.7e9 + 1000 * value for value in (1, 2, 6)]) == 1.7e9 + 3000
    assert fill([0.1] * 3) == 0.1


def test_a_fold_keeps_the_features_and_learns_its_own_fills():
    samples, schema = read(FLATS)
    whole, _ = learn_blueprint(samples, schema, LIMITS)
    fold, _ = learn_blueprint(samples.take(np.array([1, 2, 3])), schema, LIMITS, like=whole)
    assert (fold.names, fold.features[0].fill) == (whole.names, 4)
    assert fold.encode(samples.x, "impute")[0][0, :3].tolist() == [1, 2, 1]


def test_a_complete_numeric_table_is_not_copied():
    samples, schema = read(np.eye(3))
    blueprint, _ = learn_blueprint(samples, schema, LIMITS)
    assert blueprint.encode(samples.x, None)[0] is samples.x.values


def test_too_many_categories():
    with pytest.raises(TooLarge, match="'colour' is the widest, gives 6 columns"):
        learn_blueprint(*read(FLATS), Limits(max_columns=5))


@pytest.mark.parametrize(
    "build",
    [
        lambda: Blueprint(("a",), ()),
        lambda: Blueprint(("a",), (NumberFeature(name="b"),)),
        lambda: Blueprint(("a", "b"), (NumberFeature(name="b"), NumberFeature(name="a"))),
        lambda: Blueprint.numeric(["a", "A"]),
        lambda: NumberFeature(name="a", fill=float("nan")),
        lambda: CategoryFeature(name="a", categories=("u", "u"), fill="u"),
        lambda: CategoryFeature(name="a", categories=("u", "v"), fill="w"),
    ],
)
def test_an_inconsistent_blueprint_cannot_exist(build):
    with pytest.raises(ValueError, match="expected"):
        build()


@pytest.mark.parametrize(
    ("name", "target", "left_out", "most_errors"),
    [
        ("titanic", "survived", set(), 0.25),
        ("penguins", "species", set(), 0.05),
    ],
)
@pytest.mark.parametrize("copies", [1, 2])
def test_public_tables_as_they_are(shared_data, name, target, left_out, most_errors, copies):
    header, *lines = (shared_data / f"{name}.csv").read_bytes().splitlines(keepends=True)
    held_out = lines[::4]
    del lines[::4]
    file = TableFile(header + b"".join(lines * copies), target)
    samples, schema = read(file, task="classification")
    problem = Problem(samples, ProblemSpec(schema, TASKS[schema.task].default_loss))
    blueprint = problem.blueprint
    assert set(blueprint.inputs) - set(blueprint.names) == left_out

    batch = Batch(TableFile(header + b"".join(held_out), target))
    query = read_query(batch, blueprint, "classification", samples.labels)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    model.fit(problem.rows.x, np.take(samples.labels, samples.codes[:, 0]))
    predictions = model.predict(blueprint.encode(query.x, "impute")[0])
    assert np.mean(predictions != np.take(query.labels, query.codes[:, 0])) < most_errors


@pytest.mark.parametrize(
    ("name", "values", "used"),
    [
        ("id", range(20), False),
        ("PassengerId", [*range(10), *range(10)], False),
        ("Loan ID", range(100, 300, 10), False),
        ("Unnamed: 0", range(20), False),
        ("paid", range(20), True),
        ("store_id", [1, 2] * 10, True),
        ("pipe_id", [row / 8 for row in range(20)], True),
    ],
)
def test_numbered_ids_are_left_out(name, values, used):
    blueprint, notes = learn([{name: value, "size": value % 3} for value in values])
    assert (name in blueprint.names, not notes) == (used, used)


def test_a_renamed_feature_is_refused_and_not_imputed():
    blueprint, _ = learn([{"unit_price": price, "n": 1} for price in (1, None, 3)])
    for renamed in [[{"Unit Price": 9, "n": 1}], TableFile(b"UnitPrice,n\n9,1")]:
        with pytest.raises(Invalid, match="lack the model's feature 'unit_price', but have"):
            encode(blueprint, renamed)
    for absent in [[{"n": 1, "remark": "new"}], TableFile(b"n,remark\n1,new")]:
        assert encode(blueprint, absent)[1] == [(0, "unit_price")]


def test_numbers_with_a_unit_get_a_note():
    _, notes = learn(
        [{"bill": f"{row % 5}.5 mm", "seat": f"1{'ABCDE'[row % 5]}"} for row in range(50)]
    )
    (note,) = notes
    assert "'bill' holds text such as '0.5 mm'" in note
