"""Pictures of maps and results."""

from mptplan.plot.figure import require_plot_file, save_plot

__all__ = ["require_plot_file", "save_plot"]
