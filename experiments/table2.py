"""Table II of Hoang et al.: the sigmoid loss (eq. 5) against the L2 loss (eq. 7)."""

from experiments.runner import Table, main
from mxfacelm.common import command

TABLE = Table(
    "table2",
    "Table II: losses",
    test_sets=["menpo-3d", "300w-3d", "aflw2000-reannotated", "aflw2000"],
    methods={"sigmoid loss": "residual-dense", "L2 loss": "l2"},
    ranking=[("sigmoid loss", "L2 loss")],
    note="The paper's table leaves out AFLW2000-3D's original labels. It calls the two losses "
    "similar in AUC and NME, and the L2 loss much worse in StD.",
)

if __name__ == "__main__":
    command.run(lambda: main(TABLE))
