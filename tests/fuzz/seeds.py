"""seeds.py TARGET FOLDER writes small inputs that reach the corners of a parser."""

import sys
from pathlib import Path

import numpy as np
import scipy.sparse

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli"))
from binary_files import cards, compressed_columns, harwell_boeing, petsc, rua, saved

DENSE = np.array([[4, 0, -1.5], [0, 2, 0], [0.1, 7, 1e-3]])
A = scipy.sparse.csr_matrix(DENSE)
B = np.array([1.0, -2, 3.5])
FIELDS = [["13"], ["12"], [" 1.0D+001 -2.5-100"]]
AMGX = b"%%MatrixMarket matrix coordinate real general\n%%AMGX "

SEEDS = {
    "mtx": [
        b"%%MatrixMarket matrix coordinate real symmetric\n% note\n2 2 2\n1 1 1D+03\n2 1 nan\n",
        b"%%MatrixMarket matrix array integer skew-symmetric\n3 3\n1\n2\n3\n",
    ],
    "plain": [
        b"i,j,value\n0,0,1.5\n1,2,-3\n2,1,4\n3,3,1\n4,0,2\n",
        b"1 1 2\n2 2 3\n",
        b"2 2\n1 2\n3 4\n2 1\n5\n6\n",
        b"2\n0 1 2\n0 1\n4 5\n1 2\n",
        'a;b\r\n"1,5";2\r\n3;4e1\r\n5;6\r\n'.encode("utf-16"),
    ],
    "hb": [
        rua(scipy.sparse.tril(A), "RSA"),
        rua(A, rhs="FGX 1 0", more=cards(B, 3, "%25.17E") * 3),
        rua(A, rhs="M 3 6", more=[line for lines in compressed_columns(A) for line in lines]),
        harwell_boeing("RRA", (2, 1, 2), ["(2I1)", "(2I1)", "(1P,2(1X,ES8.1E3))"], FIELDS),
    ],
    "petsc": [
        petsc(A, B),
        petsc(A, B, scalar=">f4"),
        petsc(DENSE, A, integer=">i8"),
        petsc(B, scalar=">c16"),
    ],
    "numpy": [
        saved(np.save, np.asfortranarray(DENSE, ">f4")),
        saved(np.savez, A=DENSE, b=B),
        saved(scipy.sparse.save_npz, A, compressed=False),
        saved(scipy.sparse.save_npz, A.tocoo(), compressed=False),
    ],
    "array": [
        b"value\n1\n-2\n# note\n18446744073709551615\n",
        b'"1.5", 2, 1D+03, inf\n',
        b"%%MatrixMarket matrix array real general\n2 1\n1\n2\n",
        saved(np.save, B),
    ],
    "octave": [
        b"# name: A\n# type: sparse matrix\n# nnz: 2\n# rows: 2\n# columns: 2\n1 1 4\n2 2 5\n"
        b"# name: b\n# type: int32 matrix\n# ndims: 2\n 2 1\n 7\n 8\n",
        b"# name: s\n# type: scalar struct\n# ndims: 2\n 1 1\n# length: 1\n# name: c\n"
        b"# type: cell\n# rows: 1\n# columns: 1\n# name: <cell-element>\n"
        b"# type: diagonal matrix\n# rows: 2\n# columns: 3\n1\n2\n",
        b"# name: A\n# type: global matrix\n# rows: 1\n# columns: 2\n 1 NaN\n",
    ],
    "petsc-text": [
        b"Mat Object: 1 MPI process\n  type: seqsbaij\nrow 0: (0, 4.)  (1, -1.)\nrow 1:\n"
        b"Vec Object: 2 MPI processes\nProcess [0]\n0: 1.5\nProcess [1]\n1: 2.\n",
        b"%Mat Object: A 1 MPI process\n% Size = 2 2\nzzz = zeros(1,3);\nzzz = [\n2 2 4\n];\n",
        b"Mat Object: (a_) K 1 MPI process\n  type: seqdense\n1 2\n3 4\n",
    ],
    "hypre": [b"0 1 0 1\n0 0 4\n0 1 -1\n1 1 3\n", b"1 2\n1 7.0e+00\n2 8.0e+00\n"],
    "amgx": [
        AMGX + b"2 2 diagonal rhs solution\n2 2 0\n4 1 1 3\n2\n7\n8\n2\n0\n0\n",
        AMGX + b"base0 rhs\n2 2 2\n0 0 4\n1 1 3\n7\n8\n",
    ],
    "abaqus": [
        b"9,1, 9,1, 4.\n7,6, 7,6, 3.\n7,1, 7,1, 2.\n-1,2, -1,2, 1.\n"
        b"9,1, 7,1, .5\n-1,2, 7,6, .2\n7,6, 7,1, -1.\n"
    ],
    "inp": [b"** a\n*Node, nset=all\n9, 1., 2., 3.\n4,.5,,\n*ELEMENT\n1,9,4\n*NODE\n7,5\n"],
}

for number, seed in enumerate(SEEDS[sys.argv[1]]):
    Path(sys.argv[2], f"seed{number}").write_bytes(seed)
