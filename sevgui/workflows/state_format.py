"""The format in which a study reads a file of states."""

from dataclasses import replace

from sevgui.data.columns import is_temporal
from sevgui.data.inference.header_normalization import normalize_header
from sevgui.data.preprocessing.computed_columns import list_entry_inputs
from sevgui.data.readers.format_defaults import ColumnUsage, FormatDefaults
from sevgui.data.roles import Role
from sevgui.model.model_spec import list_required_formulas
from sevgui.study.document import StudyDocument


def get_state_format(study: StudyDocument) -> FormatDefaults:
    """Return the format of the study's training file, and the study's usage of each column."""
    usage_by_key: dict[str, ColumnUsage] = {}
    for name, usage in _infer_column_usages(study).items():
        key = normalize_header(name)[0]  # matches every spelling variant that prediction accepts
        usage_by_key[key] = usage if usage_by_key.get(key, usage) is usage else ColumnUsage.VALUE

    def get_column_usage(name: str) -> ColumnUsage:
        return usage_by_key.get(normalize_header(name)[0], ColumnUsage.UNUSED)

    format_defaults = study.pipeline.build_format_defaults(study.imported_table)
    return replace(format_defaults, get_column_usage=get_column_usage)


def _infer_column_usages(study: StudyDocument) -> dict[str, ColumnUsage]:
    input_names = _find_model_inputs(study)
    usages = dict.fromkeys(input_names, ColumnUsage.VALUE)
    for name, dtype in zip(study.table.columns, study.table.dtypes, strict=True):
        is_input = name in input_names
        if is_temporal(dtype):
            usages[name] = ColumnUsage.VALUE if is_input else ColumnUsage.UNUSED
        elif study.roles[name].role in (Role.NAME, Role.GROUP) and not is_input:
            usages[name] = ColumnUsage.NAME
        elif dtype == "str" and study.roles[name].is_categorical:
            usages[name] = ColumnUsage.CATEGORY
        else:
            usages[name] = ColumnUsage.VALUE
    return usages


def _find_model_inputs(study: StudyDocument) -> set[str]:
    """Return the names of the columns that a model reads, directly or through a formula or a filter."""
    input_names: set[str] = set()
    for model in study.models.values():
        input_names.update(model.dataset.domains)
        for formula in list_required_formulas(model):
            input_names.update(list_entry_inputs(formula))
        for filter_text in model.dataset.pipeline.filters:
            input_names.update(list_entry_inputs(filter_text))
    return input_names
