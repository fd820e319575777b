"""Groups input columns with few distinct values, so that one table lookup replaces each group.

Four binary inputs have only 16 patterns, and so do 15 one-hot inputs. For such a group, a node's
weighted sum is computed once for each pattern. A row then needs one lookup and one byte of memory
for the whole group.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from detutor.problems.neural import simd
from detutor.problems.problem import Array

CANDIDATE_GROUP_COUNT = 4  # the number of most recent groups that a column may join


class InputLayout(NamedTuple):
    """The input table in the memory layout of the forward pass."""

    columns: Array  # the indices of the ungrouped columns, and then of each group's
    values: Array  # (block and ungrouped column, lane)
    group_ends: Array  # the end of each group in `patterns`
    patterns: Array  # (grouped column, pattern): its value in each of its group's patterns
    codes: Array  # (block, group, lane): each row's pattern index, times CODE_STRIDE


@dataclass
class _ColumnGroup:
    columns: list[int]
    codes: Array

    def try_add_column(self, column: int, codes: Array) -> bool:
        """Add the column and return True if the joint patterns still fit in one table."""
        joint_codes = self.codes * np.uint8(simd.TABLE_SIZE) + codes
        is_present = np.bincount(joint_codes) > 0
        if is_present.sum() > simd.TABLE_SIZE:
            return False
        self.columns.append(column)
        self.codes = (np.cumsum(is_present) - 1).astype(np.uint8)[joint_codes]
        return True


def build_input_layout(table: Array, use_lookup_tables: bool = True) -> InputLayout:
    groups = (
        [group for group in _find_column_groups(table) if len(group.columns) > 1]
        if use_lookup_tables
        else []
    )
    grouped = [column for group in groups for column in group.columns]
    ungrouped = np.setdiff1d(np.arange(table.shape[1]), grouped)
    patterns, start = np.zeros((simd.TABLE_SIZE, len(grouped))), 0
    for group in groups:
        pattern_rows = table[np.unique(group.codes, return_index=True)[1]][:, group.columns]
        patterns[: len(pattern_rows), start : start + len(group.columns)] = pattern_rows
        start += len(group.columns)
    codes = np.array([group.codes for group in groups]).reshape(len(groups), len(table))
    return InputLayout(
        np.array([*ungrouped, *grouped], np.int64),
        simd.convert_to_blocks(table[:, ungrouped]).reshape(-1, simd.LANE_COUNT),
        np.cumsum([len(group.columns) for group in groups], dtype=np.int64),
        simd.convert_to_blocks(patterns)[0],
        simd.convert_to_blocks(codes.T * simd.CODE_STRIDE).astype(np.uint8),
    )


def _find_column_groups(table: Array) -> list[_ColumnGroup]:
    groups: list[_ColumnGroup] = []
    for column, values in enumerate(table.T):
        if len(np.unique(values[:200])) > simd.TABLE_SIZE:  # rejects a continuous column cheaply
            continue
        distinct = np.unique(values)
        if len(distinct) <= simd.TABLE_SIZE:
            codes = np.searchsorted(distinct, values).astype(np.uint8)
            if not any(
                group.try_add_column(column, codes) for group in groups[-CANDIDATE_GROUP_COUNT:]
            ):
                groups.append(_ColumnGroup([column], codes))
    return groups
