"""Table III of Hoang et al.: against the state of the art on LS3D-W."""

from experiments.runner import Table, main
from mxfacelm.common import command

TABLE = Table(
    "table3",
    "Table III: LS3D-W",
    test_sets=["300vw-3d-a", "300vw-3d-b", "300vw-3d-c", "menpo-3d", "300w-3d"],
    methods={"residual-dense": "residual-dense"},
    note="Hoang et al. ran the other methods from their public code.",
)

if __name__ == "__main__":
    command.run(lambda: main(TABLE))
