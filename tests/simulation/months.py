"""Three months of trade at all four providers. `test_three_months` judges what this saves."""

import json
import sys
from datetime import date
from pathlib import Path

from tests.simulation.service.database import running_database

ZONE = "Africa/Lagos"
MONTHS = [date(2030, 1, 1), date(2030, 2, 1), date(2030, 3, 1)]


def main(folder):
    with running_database():
        from django.conf import settings

        from tests.simulation.quarter import Quarter

        settings.PAYONCE_TIME_ZONE = ZONE
        Path(folder, "results.json").write_text(json.dumps(Quarter(Path(folder)).play(MONTHS)))


if __name__ == "__main__":
    main(sys.argv[1])
