"""The public `Model`."""

from collections.abc import Collection

import pandas as pd

from sevgui.analysis.model_diagnostics import list_model_notes
from sevgui.analysis.severity_bands import compute_severity_bands
from sevgui.analysis.tree_html import render_tree_html
from sevgui.assessment.remedial_actions import find_remedial_actions
from sevgui.errors import InputError
from sevgui.model.prediction import predict_table
from sevgui.model.scores import Scores
from sevgui.model.settings import Settings
from sevgui.model.severity_model import SeverityModel
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.assessment_settings import OperatingState
from sevgui.training.competitor_splits import find_competitor_splits
from sevgui.training.model_editing import grow_subtree, prune_subtree, split_node
from sevgui.workflows.refinement import add_refinement


class Model:
    """An immutable regression tree for one severity. `train` and `Study.models` return models.

    Example:
        >>> model = sevgui.train(table, "Severity: line 14-15 [MW]")
        >>> model.pruned(8).rules()
    """

    def __init__(self, model: SeverityModel) -> None:
        self._model = model

    def __repr__(self) -> str:
        return repr(self._model)

    def _repr_html_(self) -> str:
        """Return the tree as HTML; notebooks call this."""
        return render_tree_html(self._model)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and other._model is self._model

    def __hash__(self) -> int:
        return hash(self._model)

    @property
    def severity(self) -> str:
        """The name of the column that the model predicts."""
        return self._model.severity

    @property
    def attributes(self) -> list[str]:
        """The names of the columns that the model was trained on."""
        return self._model.attributes

    @property
    def settings(self) -> Settings:
        """The settings that the model was trained with."""
        return self._model.settings

    @property
    def notes(self) -> tuple[str, ...]:
        """Messages on the rows and columns that training excluded, with the reasons."""
        return list_model_notes(self._model)

    @property
    def learning_rows(self) -> pd.Index:
        """The table's index labels of the learning states."""
        return self._model.learning_rows

    @property
    def test_rows(self) -> pd.Index:
        """The table's index labels of the test states."""
        return self._model.test_rows

    @property
    def scores(self) -> Scores | None:
        """`rmse`, `mae`, `r2` and `coverage` on held-out states, or None if no state was held out."""
        return self._model.scores

    @property
    def refined_scores(self) -> Scores | None:
        """The scores of the refined estimate on the held-out states that have one, or None."""
        return self._model.refined_scores

    @property
    def refined_attributes(self) -> list[str]:
        """The attributes that a state must give to get a refined estimate."""
        return self._model.refined_attributes

    def predict(self, states: pd.DataFrame, progress: ProgressCallback = ignore_progress) -> pd.DataFrame:
        """Estimate the severity of each state.

        Args:
            states: A row for each state. Columns are matched by name; only those that the tree tests are
                needed.
            progress: Called with (fraction, message); cancels by raising `Cancelled`.

        Returns:
            With the index of `states`: `estimate`, the prediction interval `low` and `high`, `leaf` (-1 if
            the state followed both branches of a test) and `warning` ("" if none). A refined model adds
            `refined`, `refined_low`, `refined_high` and `why_not_refined`. Severities are NaN where the
            contingency does not apply.

        Example:
            >>> model.predict(table[:5]).estimate
        """
        return predict_table(self._model, states, progress)

    def nodes(self) -> pd.DataFrame:
        """List the nodes.

        Returns:
            Root first: `node`, `parent`, `depth`, `is_leaf`, `attribute`, `threshold`, `count`, `mean`,
            `std`.

        Example:
            >>> model.nodes().query("depth < 2")
        """
        return self._model.get_nodes_table()

    def rules(self) -> pd.DataFrame:
        """List the regions with their rules.

        Returns:
            Region 1 first: `leaf`, `rule`, `count`, `mean`, `low`, `high`.

        Example:
            >>> model.rules().nlargest(3, "mean").rule
        """
        return self._model.get_rules_table()

    def pruning_path(self) -> pd.DataFrame:
        """List the sizes that the tree can be pruned to.

        Returns:
            Largest first: `alpha`, `leaves`, `learning_rmse`, `validation_rmse`, `validation_se`.

        Example:
            >>> model.pruning_path().plot("leaves", "validation_rmse")
        """
        return self._model.get_pruning_table()

    def pruned(self, leaves: int) -> Model:
        """Resize the tree.

        Args:
            leaves: The maximum number of leaves, 1 or more.

        Returns:
            The largest model on the pruning path within that size.

        Example:
            >>> model.pruned(8).scores.rmse
        """
        return Model(self._model.prune_to_size(leaves))

    def importance(self) -> pd.Series:
        """Rank the attributes.

        Returns:
            Each attribute's fraction of the removed variance, descending; all zero for a single leaf.

        Example:
            >>> model.importance().head(3)
        """
        return self._model.compute_importance()

    def rivals(self, node: int) -> pd.DataFrame:
        """List the competitor splits at a node.

        Args:
            node: A node of `nodes()`; 0 is the root.

        Returns:
            Each attribute's best test, best first: `attribute`, `threshold`, `gain`, `test`, `likeness` (its
            agreement with the node's test) and `stand_in` (whether it is a surrogate for that test).

        Example:
            >>> model.rivals(0).query("stand_in").attribute
        """
        return find_competitor_splits(self._model, node).to_frame()

    def split(
        self,
        node: int,
        attribute: str,
        threshold: float | None = None,
        statuses: Collection[str] | None = None,
    ) -> Model:
        """Set a node's test. Without `threshold` and `statuses`, use the attribute's best test.

        Args:
            node: A node of `nodes()`.
            attribute: The attribute to test.
            threshold: For a numeric attribute: lower values take the "yes" branch.
            statuses: For a categorical attribute: the categories that take the "yes" branch.

        Returns:
            The edited model.

        Example:
            >>> model.split(0, "System load [MW]", threshold=5800).grow_at(0)
        """
        return Model(split_node(self._model, node, attribute, threshold, statuses))

    def grow_at(self, node: int, progress: ProgressCallback = ignore_progress) -> Model:
        """Regrow the subtree of a node, keeping the tests that were set with `split`.

        Args:
            node: A node of `nodes()`.
            progress: Called with (fraction, message); cancels by raising `Cancelled`.

        Returns:
            The edited model.

        Example:
            >>> model.prune_at(1).grow_at(1)
        """
        return Model(grow_subtree(self._model, node, progress))

    def prune_at(self, node: int) -> Model:
        """Make a node a leaf.

        Args:
            node: A node of `nodes()` that has a test.

        Returns:
            The edited model.

        Example:
            >>> model.prune_at(1).rules()
        """
        return Model(prune_subtree(self._model, node))

    def bands(self) -> pd.DataFrame:
        """Group the regions into severity bands.

        Returns:
            Mildest first: `low`, `high`, `mean`, `count`.

        Example:
            >>> model.bands().iloc[-1]
        """
        return compute_severity_bands(self._model).to_frame()

    def remedies(self, state: OperatingState, limit: float, controls: Collection[str]) -> pd.DataFrame:
        """Find remedial actions for a state.

        Args:
            state: Values by column name, such as `table.iloc[0]`.
            limit: The severity that the prediction interval must stay within.
            controls: The attributes that may be changed.

        Returns:
            Smallest first: `changes` (attribute to value; empty if the state is within the limit),
            `estimate`, `low`, `high`, `leaf`, `size`, `warning`, `margin_change` (of the pre-contingency
            margin; NaN if the table has none). An action that may lower the post-contingency margin is
            left out.

        Example:
            >>> model.remedies(table.iloc[0], 200, ["Regional load [MW]"]).changes
        """
        return find_remedial_actions(self._model, state, limit, controls).to_frame()

    def refined(self, tree_only: bool = False, progress: ProgressCallback = ignore_progress) -> Model:
        """Add a refined estimate.

        Args:
            tree_only: Use only the attributes that the tree tests.
            progress: Called with (fraction, message); cancels by raising `Cancelled`.

        Returns:
            A model with the same tree and a refined estimate.

        Example:
            >>> model.refined().refined_scores.rmse
        """
        return Model(add_refinement(self._model, tree_only, progress))

    def unrefined(self) -> Model:
        """Remove the refined estimate.

        Returns:
            A model with the same tree and no refined estimate.

        Example:
            >>> model.unrefined().predict(table)
        """
        return Model(self._model.without_refinement())


def unwrap_model(model: Model) -> SeverityModel:
    if not isinstance(model, Model):
        raise InputError(f"models must hold the results of sevgui.train, not {type(model).__name__}.")
    return model._model
