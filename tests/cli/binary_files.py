"""Writers of the formats that SciPy and h5py do not write by themselves, and a reader of many."""

import io
from pathlib import Path

import h5py
import numpy as np
import scipy.sparse
from conftest import launch


def petsc(*objects, integer=">i4", scalar=">f8"):
    """Sparse matrices, dense ones and vectors, as PETSc's binary viewer writes them."""
    data = b""
    for item in objects:
        if scipy.sparse.issparse(item):
            head = [[1211216, *item.shape, item.nnz], np.diff(item.indptr), item.indices]
            item = item.data
        else:
            head = [[1211214, len(item)] if item.ndim == 1 else [1211216, *item.shape, -1]]
        data += np.concatenate(head).astype(integer).tobytes() + item.astype(scalar).tobytes()
    return data


def cards(values, per_line, form):
    fields = [form % value for value in values]
    return ["".join(fields[at : at + per_line]) for at in range(0, len(fields), per_line)]


def harwell_boeing(kind, sizes, formats, arrays, rhs=None):
    """`arrays` are the lines of each; the fourth has all that goes with the right-hand sides."""
    counts = [len(lines) for lines in arrays] + [0] * (4 - len(arrays))
    head = [
        f"{'A title':72}KEY",
        "".join(f"{count:14}" for count in (sum(counts), *counts)),
        f"{kind:14}" + "".join(f"{size:14}" for size in (*sizes, 0)),
        "".join(f"{form:{width}}" for form, width in zip(formats, (16, 16, 20, 20), strict=False)),
        *([rhs] if rhs else []),
    ]
    return "".join(line + "\n" for lines in (head, *arrays) for line in lines).encode()


def compressed_columns(matrix):
    matrix = scipy.sparse.csc_matrix(matrix)
    return [
        cards(matrix.indptr + 1, 10, "%8d"),
        cards(matrix.indices + 1, 10, "%8d"),
        cards(matrix.data, 3, "%25.17E"),
    ]


def rua(matrix, kind="RUA", rhs=None, more=()):
    formats = ["(10I8)", "(10I8)", "(3E25.17)", "(3E25.17)"]
    arrays = [*compressed_columns(matrix), more]
    return harwell_boeing(kind, (*matrix.shape, matrix.nnz), formats, arrays, rhs)


def saved(save, *args, **options):
    """The bytes that a function writes to a file."""
    file = io.BytesIO()
    save(file, *args, **options)
    return file.getvalue()


def hdf5(objects, matlab=False, **options):
    """Each object is an array, or a dict of arrays and, under names with @, attributes."""
    memory = io.BytesIO()
    with h5py.File(memory, "w", userblock_size=512 if matlab else 0) as file:
        for path, content in objects.items():
            members = content if isinstance(content, dict) else {"": content}
            for name, value in members.items():
                if name.startswith("@"):
                    file[path].attrs[name[1:]] = value
                else:
                    file.create_dataset(f"{path}/{name}".rstrip("/"), data=value, **options)
    banner = b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" if matlab else b""
    return banner + memory.getvalue()[len(banner) :]


def anndata(matrix, **changes):
    """A change to None removes a member."""
    arrays = ("row", "col") if matrix.format == "coo" else ("indptr", "indices")
    group = {name: getattr(matrix, name) for name in (*arrays, "data")}
    group |= {"@shape": matrix.shape, "@encoding-type": f"{matrix.format}_matrix"} | changes
    return {name: value for name, value in group.items() if value is not None}


def read_all(names, ranks):
    """For each name, its parts as sparse matrices, its "notes", and any "error"."""
    folder = Path(f"dump{ranks}")
    folder.mkdir(exist_ok=True)
    Path("list").write_text("".join(f"{name}\n" for name in names))
    done = launch("list", folder, ranks=ranks, program="dump_inputs")
    assert (done.returncode, done.stderr) == (0, "")
    found = {name: {} for name in names}
    for number, line in enumerate(done.stdout.split("\n")[:-1]):
        name, part, *fields = line.split("\t")
        if part == "error":
            found[name][part] = fields[0]
            continue
        pieces = [np.fromfile(folder / f"{number}.{rank}") for rank in range(ranks)]
        rows, cols, values = np.concatenate(pieces).reshape(-1, 3).T
        shape = int(fields[0]), int(fields[1])
        places = rows.astype(np.int64), cols.astype(np.int64)
        found[name][part] = scipy.sparse.csr_matrix((values, places), shape)
        if fields[2]:
            found[name]["notes"] = fields[2]
    return found
