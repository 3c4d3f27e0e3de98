"""Parsing and evaluation of formulas and filters."""

import contextlib
import random

import numpy as np
import pandas as pd
import pytest

from sevgui.data.columns import quote_name
from sevgui.data.preprocessing.expression_evaluator import evaluate_condition, evaluate_formula
from sevgui.data.preprocessing.expression_parser import (
    MAX_FORMULA_LENGTH,
    FormulaError,
    list_formula_inputs,
    normalize_formula,
)

NAN = np.nan
TABLE = pd.DataFrame(
    {
        "a": [1.0, 2.0, NAN, -4.0],
        "b": [2, 0, 1, 2],
        "Q reserve G32 [Mvar]": [10.0, 20.0, 30.0, 40.0],
        "Line 5-8": ["in", "OUT ", "Out", None],
        "Pattern": pd.Categorical(["Low regional", "Balanced", "Balanced", "Low regional"]),
        "solved": [True, False, True, True],
        "V": np.float32([0.95, 0.9, 1.0, 1.1]),
        "Time": pd.to_datetime(["2025-01-01", "2025-02-01", None, "2025-04-01"]),
        'say "hi"': pd.array([1, None, 3, 4], dtype="Int64"),
    }
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a + b * 2", [5, 2, NAN, 0]),
        ("-b ^ 2", [-4, 0, -1, -4]),
        ("2 ^ 3 ^ 2 - 1e2", [412] * 4),
        ("b − 1 − 1", [0, -2, -1, 0]),
        ("a ^ 0", [1, 1, NAN, 1]),
        ("Q reserve G32 [Mvar] / 10", [1, 2, 3, 4]),
        ('"Q reserve G32 [Mvar]" / 10', [1, 2, 3, 4]),
        ('"say ""hi""" * 2', [2, NAN, 6, 8]),
        ("SUM(a, b, 1)", [4, 3, NAN, -1]),
        ("max(abs(a), 3) + min(b, 1)", [4, 3, NAN, 5]),
        ("if(a is blank, 0, a)", [1, 2, 0, -4]),
        ("Line 5-8 is out", [0, 1, 1, NAN]),
        ("Line 5-8 is not in", [0, 1, 1, NAN]),
        ("Line 5-8 = 'oUt'", [0, 1, 1, NAN]),
        ("blank(Line 5-8)", [0, 0, 0, 1]),
        ("Pattern is low regional and b is 2", [1, 0, 0, 1]),
        ("sum(Line 5-8 is out, not solved)", [0, 2, 1, NAN]),
        ("solved is false", [0, 1, 0, 0]),
        ("a > 0 and b > 1", [1, 0, 0, 0]),
        ("a > 0 or b = 1", [1, 1, 1, 0]),
        ("a > 0 or b = 5", [1, 1, NAN, 0]),
        ("0.95 <= V < 1.05", [1, 0, 1, 0]),
        ("Time >= '2025-02-01'", [0, 1, NAN, 1]),
    ],
)
def test_formula_evaluates_to_expected_values(text, expected):
    np.testing.assert_allclose(
        evaluate_formula(normalize_formula(text, TABLE.columns), TABLE).values, expected
    )


def test_division_by_zero_gives_missing_value_and_note():
    computed = evaluate_formula("1 / (a / b)", TABLE)
    np.testing.assert_allclose(computed.values, [2, NAN, NAN, -0.5])
    assert "Missing in 1 row, for a division by zero" in computed.notes[0]
    assert not evaluate_formula("if(b = 0, 0, a / b)", TABLE).notes


def test_unknown_category_gives_a_note():
    assert evaluate_formula('"Line 5-8" is open', TABLE).notes == (
        '"Line 5-8" is never "open", only "in" and "out".',
    )


@pytest.mark.parametrize(
    ("text", "expected_position", "expected_message"),
    [
        ("a +", 3, "is missing"),
        ("a + (b", 4, "never closed"),
        ("a) + 1", 1, "never opened"),
        ('1 + "a', 4, "never closed"),
        ("2 a", 2, "sign such as"),
        ("max(a, 0,95)", 7, "with a point"),
        ("1 + Q reserve G31 [Mvar]", 4, 'Did you mean "Q reserve G32'),
        ("1 + Pattern", 4, '"Low regional" in row 1, not a number'),
        ("a and b > 1", 0, "no test"),
        ("abs(a, b)", 0, "takes 1 value"),
        ("sum(a)", 0, "along a row"),
        ("b is out", 5, "holds numbers"),
        ("Time > 5", 7, "a date is needed"),
        ("1e999", 0, "too large"),
        ("open('file')", 0, "not a function"),
        ("Line 5-8 is out", 0, 'Did you mean "Line 5-8"'),
        ("a.real", 0, "not a column"),
        ("(" * 500 + "a" + ")" * 500, 40, "nests more than"),
    ],
)
def test_formula_error_reports_position_and_cause(text, expected_position, expected_message):
    with pytest.raises(FormulaError, match=expected_message) as raised:
        evaluate_formula(text, TABLE)
    assert raised.value.position == expected_position


def test_filter_must_be_boolean():
    with pytest.raises(FormulaError, match="not yes or no"):
        evaluate_condition("a + 1", TABLE)


def test_normalized_formula_quotes_and_renames_columns():
    text = normalize_formula("Line 5-8 is out and a > b", TABLE.columns, {"a": 'x "y"'})
    assert text == '"Line 5-8" is out and "x ""y""" > "b"'
    assert list_formula_inputs(text) == ["Line 5-8", 'x "y"', "b"]


def test_long_formula_is_evaluated():
    assert evaluate_formula("+".join("b" * 1000), TABLE).values[0] == 2000


@pytest.mark.parametrize("token", ["a ", "-", "not ", '"', "(", "1", "a[", "b^", "is ", " "])
def test_long_invalid_formula_is_rejected(token):
    with pytest.raises(FormulaError):
        evaluate_formula(token * (9000 // len(token) + 1) + "$", TABLE)


def test_formula_length_limit_is_exact():
    assert evaluate_formula("b".ljust(MAX_FORMULA_LENGTH), TABLE).values[0] == 2
    with pytest.raises(FormulaError, match=f"{MAX_FORMULA_LENGTH:,}"):
        evaluate_formula("b".ljust(MAX_FORMULA_LENGTH + 1), TABLE)


def test_random_text_gives_one_value_per_row_or_formula_error():
    tokens = [*map(quote_name, TABLE.columns), *TABLE.columns, *"+-*/^<>=(),'\"[]0 1.é²٣\n\0"]
    tokens += [
        "is",
        "not",
        "and",
        "or",
        "blank",
        "out",
        "if(",
        "max(",
        "sqrt(",
        "1e308",
        "'2025-13-01'",
        "''",
    ]
    rng = random.Random(0)
    for _ in range(5000):
        text = rng.choice(["", " "]).join(rng.choices(tokens, k=rng.randint(0, 6)))
        with contextlib.suppress(FormulaError):
            assert evaluate_formula(text, TABLE).values.shape == (4,)


def test_random_operands_give_no_infinity_or_raise_formula_error():
    operands = [
        *map(quote_name, TABLE.columns),
        "0",
        "1e308",
        "'out'",
        "'nan'",
        "''",
        "'2025-02-01'",
        "'0001-01-01'",
    ]
    templates = [f"({{}} {operator} {{}})" for operator in ("+", "*", "/", "^", "<", "=", "!=", "and", "or")]
    templates += ["({} is 1)", "blank({})", "(not {})", "sqrt({})", "if({}, {}, {})", "({} < {} = {})"]
    rng = random.Random(0)

    def generate_formula(depth):
        return (
            rng.choice(templates).format(*(generate_formula(depth - 1) for _ in "abc"))
            if depth
            else rng.choice(operands)
        )

    for _ in range(1500):
        with contextlib.suppress(FormulaError):
            assert not np.isinf(evaluate_formula(generate_formula(rng.randint(1, 2)), TABLE).values).any()
