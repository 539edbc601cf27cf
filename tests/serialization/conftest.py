import importlib.util
import sys
from pathlib import Path

# Tests are imported without changing sys.path, so register the shared module under its own name.
spec = importlib.util.spec_from_file_location(
    "saved_cases", Path(__file__).parent / "saved_cases.py"
)
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])
