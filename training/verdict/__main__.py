"""python -m training.verdict [--report]: learn calibration.json, and then model.json."""

import json
import subprocess
import sys

from bestfirst_common.geometry.calibration import CALIBRATION_FILE
from training.verdict.calibration import calibrate
from training.verdict.tuning_half import training_trials


def main() -> None:
    stored = json.dumps(calibrate(training_trials()))
    CALIBRATION_FILE.write_text(stored.replace("}, ", "},\n").replace("], ", "],\n") + "\n")
    print(f"Wrote {CALIBRATION_FILE}", flush=True)
    # The product reads the calibration when it is imported, so the trees need a new process.
    subprocess.run([sys.executable, "-m", "training.verdict.model", *sys.argv[1:]], check=True)


if __name__ == "__main__":
    main()
