"""Table IV of Hoang et al.: against the state of the art on AFLW2000-3D. Also Figs. 1 and 4."""

from experiments.runner import Table, main
from mxfacelm.common import command

CORPUS = "model-labelled faces of AFLW, LFW + web, 300-W and 300W-LP's IBUG part"
LARGER_CORPUS = "300-W, MERL-RAV, model-labelled faces and WIDER FACE: see its model card"
PAPER_CORPUS = "model-labelled faces, at 128 px and not by the paper's protocol: see its model card"

TABLE = Table(
    "table4",
    "Table IV: AFLW2000-3D",
    test_sets=["aflw2000", "aflw2000-reannotated"],
    methods={"residual-dense": "residual-dense"},
    bundled={
        "paper": PAPER_CORPUS,
        "hourglass": CORPUS,
        "lite": LARGER_CORPUS,
        "accurate": LARGER_CORPUS,
    },
    note="The paper's last column holds two kinds of mean. Its own row and the starred rows, which "
    "it ran from public code, are means over images; their means of bins are worked out here from "
    "the printed bins. Its other rows are means of the three bins. Bundled models are not trained "
    "by the paper's protocol, and average each face with its mirror image: see their model cards.",
    draw_faces=True,
)

if __name__ == "__main__":
    command.run(lambda: main(TABLE))
