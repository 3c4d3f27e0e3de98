"""Tests of TreeRegressor, train_all and the notebook display."""

import pickle
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

import sevgui


def make_states(rng, state_count=600):
    attributes = pd.DataFrame({"y": rng.random(state_count), "line": rng.choice(["in", "out"], state_count)})
    attributes.loc[::10, "y"] = np.nan
    severity = 10 * (attributes.line == "out") + 5 * attributes.y.isna() + rng.normal(0, 1, state_count)
    return attributes, severity


def test_scikit_learn_checks_pass():
    results = check_estimator(sevgui.TreeRegressor(folds=2), on_fail=None)
    failures = {
        result["check_name"]: result["exception"] for result in results if result["status"] == "failed"
    }
    # min_leaf and the folds count rows, so a weight of 2 is not the same as a repeated row.
    failures.pop("check_sample_weight_equivalence_on_dense_data", None)
    assert len(results) > 40
    assert not failures, failures


def test_unpruned_tree_matches_scikit_learn(rng):
    attributes = rng.random((300, 3)).astype(np.float32)
    severity = attributes @ [1, 2, 3] + rng.normal(0, 0.1, 300)
    regressor = sevgui.TreeRegressor(min_leaf=10, significance=1, pruning="none").fit(attributes, severity)
    reference = DecisionTreeRegressor(min_samples_leaf=10).fit(attributes, severity)
    np.testing.assert_allclose(regressor.predict(attributes), reference.predict(attributes))
    np.testing.assert_allclose(regressor.feature_importances_, reference.feature_importances_, atol=0.01)


def test_search_on_categorical_and_missing_values(rng):
    pipeline = make_pipeline(FunctionTransformer(), sevgui.TreeRegressor())
    search = GridSearchCV(pipeline, {"treeregressor__max_depth": [0, 2]}, cv=2).fit(*make_states(rng))
    assert search.best_params_ == {"treeregressor__max_depth": 2}
    regressor = pickle.loads(pickle.dumps(search.best_estimator_[-1]))
    attributes, severity = make_states(rng, 2000)
    low, high = regressor.predict_interval(attributes).T
    assert severity.between(low, high).mean() == pytest.approx(0.9, abs=0.04)


def test_train_all_trains_every_severity_and_names_failures(rng):
    attributes, severity = make_states(rng)
    results = {"Severity: a [MW]": severity, "Severity: b [MW]": 2 * severity + rng.normal(0, 3, 600)}
    table = attributes.rename(columns={"y": "load"}).assign(**results)
    study = sevgui.train_all(table, settings=sevgui.Settings(max_depth=1))
    assert list(study.models) == list(results)
    assert [model.attributes for model in study.models.values()] == [["load", "line"]] * 2
    assert len(study.models["Severity: a [MW]"].rules()) == 2
    with pytest.raises(sevgui.InputError, match="Severity: c"):
        sevgui.train_all(table.assign(**{"Severity: c [MW]": np.nan}), [*results, "Severity: c [MW]"])


def test_notebook_html_has_each_region_and_escapes_names(rng):
    attributes, severity = make_states(rng)
    table = attributes.rename(columns={"y": "load", "line": "<i>line"}).assign(loss=severity)
    model = sevgui.train(table, "loss")
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    html = model._repr_html_()
    parser.feed(html)
    assert "i" not in tags
    assert "&lt;i&gt;line is out" in html
    assert tags.count("details") == html.count("</details>") == len(model.rules()) - 1
    assert html.count("(region ") == len(model.rules())
