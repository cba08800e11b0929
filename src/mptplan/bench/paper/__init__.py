"""The experiments of Johnson et al., "Motion Planning Transformers" (2022). See docs/paper.md."""

from mptplan.bench.paper.reproduction import FULL_QUERIES, Report, reproduce

__all__ = ["FULL_QUERIES", "Report", "reproduce"]
