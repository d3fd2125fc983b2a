"""From a labelled set of palms to error rates, score files and a report."""

from palmcore.evaluation.bootstrap import Estimate
from palmcore.evaluation.dataset import Capture, Dataset, Record
from palmcore.evaluation.default import DefaultMethod
from palmcore.evaluation.inspection import Inspection, inspect
from palmcore.evaluation.layouts import load_dataset
from palmcore.evaluation.method import Method
from palmcore.evaluation.metrics import ErrorRates, eer
from palmcore.evaluation.plots import figures
from palmcore.evaluation.protocols import split
from palmcore.evaluation.report import write_report
from palmcore.evaluation.result import Result
from palmcore.evaluation.run import evaluate

__all__ = [
    "Capture",
    "Dataset",
    "DefaultMethod",
    "ErrorRates",
    "Estimate",
    "Inspection",
    "Method",
    "Record",
    "Result",
    "eer",
    "evaluate",
    "figures",
    "inspect",
    "load_dataset",
    "split",
    "write_report",
]
