"""MLflow's own server, whose page first gives the browser our view of the runs.

MLflow has no setting for that. It keeps the view in the browser, and Reload forgets a linked one.
"""

import json
import os
import sys
from pathlib import Path

from harness.results.records import digest
from harness.tracking import mlflow_store
from harness.tracking.runs import VIEW

HOST = "127.0.0.1"
# It leaves this folder's view alone, since the user may have arranged it. The Assistant's panel
# would open by itself, and take a third of a laptop's screen.
SCRIPT = """<script>
const key = 'MLflowLocalStorage-1.1-ExperimentPage-["%(experiment)s"]-ReactComponentState';
const isOurs = localStorage.getItem("harness.folder") === %(folder)s;
const hasScores = localStorage.getItem(key)?.includes("test_mean");
if (!isOurs || !hasScores) localStorage.setItem(key, %(view)s);
localStorage.setItem("harness.folder", %(folder)s);
localStorage.setItem("mlflow.workflowType_v1", '"machine_learning"');
localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true");
</script>"""


def main(folder: Path, experiment: str, port: int) -> None:
    import uvicorn
    from mlflow import server
    from mlflow.server import constants

    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = mlflow_store.uri(folder / mlflow_store.FILE)
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = mlflow_store.artifact_root(folder)
    from mlflow.server.fastapi_app import app

    values = {
        "experiment": int(experiment),
        "view": json.dumps(VIEW),
        "folder": digest(str(folder)),
    }
    script = SCRIPT % {name: json.dumps(value) for name, value in values.items()}
    page = Path(server.app.static_folder, "index.html").read_text(encoding="utf-8")
    server.app.view_functions["serve"] = lambda: page.replace("<head>", f"<head>{script}", 1)
    uvicorn.run(app, host=HOST, port=port)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
