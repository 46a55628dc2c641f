"""nvcc of any toolkit. It ignores `-ldir` in silence, so its device compiler is told directly."""

from clcforge.layouts.installations import CUDA
from clcforge.run.request import Request, plainly_named


def variables(request: Request) -> dict[str, str]:
    library = plainly_named(request.path("cuda", over="none")) / CUDA.math_file
    request.tell(f"nvcc {'takes' if request.starts('nvcc') else 'would take'} {library}")
    return {"NVCC_APPEND_FLAGS": f"-Xcicc -nvvmir-library -Xcicc {library}"}
