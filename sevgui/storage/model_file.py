"""Storage of one model in a study file. It is validated on load, before any compiled kernel reads it."""

import numpy as np
import pandas as pd

from sevgui.engine.builder import WeightedTarget
from sevgui.engine.cross_validation import EXCLUDED, NEVER_HELD_OUT, TEST_SET
from sevgui.engine.tree import CATEGORY_DTYPE, LEAF, NODE_DTYPE, Tree
from sevgui.model.dataset import ModelDataset
from sevgui.model.domains import AttributeDomain
from sevgui.model.fitted_tree import FittedTree
from sevgui.model.settings import Settings
from sevgui.model.severity_model import SeverityModel
from sevgui.storage.archive import StudyArchive, require_valid
from sevgui.storage.conversion import (
    decode_domain,
    decode_fields,
    decode_pipeline,
    encode_domain,
    encode_fields,
    encode_pipeline,
)
from sevgui.storage.refinement_file import read_refinement, write_refinement
from sevgui.storage.schema import ModelRecord, SettingsRecord, TreeSizeRecord

_ROW_DTYPE = np.dtype([("severity", "f8"), ("weight", "f8"), ("part", "i8"), ("collapsed", "?")])


def write_model(archive: StudyArchive, directory: str, model: SeverityModel) -> None:
    """Write `model` as members of `archive` under `directory`."""
    dataset = model.dataset
    trees = [model.tree, *model.fitted_tree.fold_trees]
    rows = np.zeros(len(dataset.partition), _ROW_DTYPE)
    rows["severity"] = dataset.target.severity
    rows["weight"] = dataset.target.weight
    rows["part"] = dataset.partition
    rows["collapsed"][dataset.collapsed_rows] = True
    archive.write_records(f"{directory}/rows.parquet", rows)
    archive.write_records(f"{directory}/nodes.parquet", np.concatenate([tree.nodes for tree in trees]))
    archive.write_records(
        f"{directory}/statuses.parquet", np.concatenate([tree.categories for tree in trees])
    )
    record = ModelRecord(
        severity=dataset.severity,
        settings=encode_fields(model.settings, SettingsRecord),
        notes=model.notes,
        alpha=model.alpha,
        chosen_alpha=model.chosen_alpha,
        tree_sizes=[
            TreeSizeRecord(node_count=len(tree), category_count=len(tree.categories)) for tree in trees
        ],
        attributes=list(map(encode_domain, dataset.attributes)),
        monitored_attributes=list(map(encode_domain, dataset.monitored_attributes)),
        already_out_category=dataset.already_out_category,
        collapse_categories=dataset.collapse_categories,
        pipeline=encode_pipeline(dataset.pipeline),
    )
    archive.write_json(f"{directory}/model.json", record)
    if model.refinement:
        write_refinement(archive, f"{directory}/refinement", model.refinement)


def read_model(archive: StudyArchive, directory: str, table: pd.DataFrame) -> SeverityModel:
    """Read and validate the model under `directory`. `table` is the table that it was trained on."""
    record = archive.read_json(f"{directory}/model.json", ModelRecord)
    rows = archive.read_records(f"{directory}/rows.parquet", _ROW_DTYPE)
    dataset = ModelDataset(
        table,
        record.severity,
        WeightedTarget(rows["severity"].copy(), rows["weight"].copy()),
        rows["part"].copy(),
        tuple(map(decode_domain, record.attributes)),
        tuple(map(decode_domain, record.monitored_attributes)),
        np.flatnonzero(rows["collapsed"]),
        record.already_out_category,
        record.collapse_categories,
        decode_pipeline(record.pipeline),
    )
    tree, *fold_trees = _read_trees(archive, directory, record.tree_sizes)
    settings = decode_fields(record.settings, Settings)
    alphas = (record.alpha, record.chosen_alpha)
    require_valid(all(0 <= alpha < np.inf for alpha in alphas), "the tree's size")
    require_valid(_is_valid_dataset(dataset, len(fold_trees)), "the learning set")
    require_valid(fold_trees or not settings.fold_count, "the folds")
    require_valid(
        all(_is_valid_tree(stored_tree, dataset.attributes) for stored_tree in (tree, *fold_trees)), "a tree"
    )
    fitted_tree = FittedTree(dataset, tree, fold_trees)
    require_valid(fitted_tree.has_consistent_counts(), "a tree's states")
    refinement = read_refinement(archive, f"{directory}/refinement", dataset) if settings.refine else None
    return SeverityModel(fitted_tree, settings, record.notes, *alphas, refinement)


def _read_trees(archive: StudyArchive, directory: str, sizes: list[TreeSizeRecord]) -> list[Tree]:
    nodes = archive.read_records(f"{directory}/nodes.parquet", NODE_DTYPE)
    categories = archive.read_records(f"{directory}/statuses.parquet", CATEGORY_DTYPE)
    node_offsets = np.cumsum([size.node_count for size in sizes])[:-1]
    category_offsets = np.cumsum([size.category_count for size in sizes])[:-1]
    return list(map(Tree, np.split(nodes, node_offsets), np.split(categories, category_offsets), strict=True))


def _is_valid_dataset(dataset: ModelDataset, fold_count: int) -> bool:
    """Return whether the partition, target and column names of `dataset` are consistent with its table."""
    partition = dataset.partition
    is_used = partition >= TEST_SET
    return bool(
        len(partition) == len(dataset.table)
        and len(dataset.learning_rows)
        and len(dataset.attributes)
        and all(name in dataset.table.columns for name in (dataset.severity, *dataset.domains))
        and all(name in dataset.domains for name, _ in dataset.warning_categories)
        and partition.min() >= EXCLUDED
        and np.array_equal(np.unique(partition[partition > NEVER_HELD_OUT]), np.arange(fold_count))
        and np.isfinite(dataset.target.severity[is_used]).all()
        and ((dataset.target.weight[is_used] > 0) & (dataset.target.weight[is_used] < np.inf)).all()
    )


def _is_valid_tree(tree: Tree, domains: tuple[AttributeDomain, ...]) -> bool:
    """Return whether `tree` is well formed and its splits match the types and categories of `domains`."""
    if not tree.is_valid(len(domains)):
        return False
    category_counts = np.array(
        [-1 if domain.categories is None else len(domain.categories) for domain in domains]
    )
    split_nodes = tree.nodes[tree["attribute"] != LEAF]
    codes = tree.categories["code"]
    split_attributes = tree["attribute"][tree.categories["node"]]
    return bool(
        (np.isnan(split_nodes["threshold"]) == (category_counts[split_nodes["attribute"]] >= 0)).all()
        and ((split_attributes != LEAF) & (codes >= 0) & (codes < category_counts[split_attributes])).all()
    )
