"""Table I of Hoang et al.: the residual-dense block against the residual and binarized blocks."""

from experiments.runner import Table, main
from mxfacelm.common import command

TABLE = Table(
    "table1",
    "Table I: convolution blocks",
    test_sets=["menpo-3d", "300w-3d", "aflw2000-reannotated", "aflw2000"],
    methods={block: block for block in ("residual-dense", "residual", "binarized")},
    ranking=[
        ("residual-dense", "residual"),
        ("residual-dense", "binarized"),
        ("binarized", "residual"),
    ],
    note="The paper's table leaves out AFLW2000-3D's original labels.",
    show_costs=True,
)

if __name__ == "__main__":
    command.run(lambda: main(TABLE))
