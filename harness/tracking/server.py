"""MLflow's own server, whose page first gives the browser our view of the runs.

MLflow keeps the chosen columns in the browser alone, and forgets a linked view on Reload.
"""

import json
import os
import sys
from pathlib import Path

from harness.tracking import mlflow_store
from harness.tracking.runs import VIEW

HOST = "127.0.0.1"
# It leaves a view alone that has the score already, since the user may have arranged it. The
# Assistant's panel would open by itself, and take a third of a laptop's screen.
SCRIPT = """<script>
const key = 'MLflowLocalStorage-1.1-ExperimentPage-["%(experiment)s"]-ReactComponentState';
if (!localStorage.getItem(key)?.includes("test_mean")) localStorage.setItem(key, %(view)s);
localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true");
</script>"""


def main(folder: Path, experiment: str, port: int) -> None:
    import uvicorn
    from mlflow import server
    from mlflow.server import constants

    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = mlflow_store.uri(folder / mlflow_store.FILE)
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = mlflow_store.artifact_root(folder)
    from mlflow.server.fastapi_app import app

    script = SCRIPT % {"experiment": int(experiment), "view": json.dumps(json.dumps(VIEW))}
    page = Path(server.app.static_folder, "index.html").read_text(encoding="utf-8")
    server.app.view_functions["serve"] = lambda: page.replace("<head>", f"<head>{script}", 1)
    uvicorn.run(app, host=HOST, port=port)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
