"""Tasks that fail, in a module that worker processes can import."""


def fail_with_runtime_error(batch):
    raise RuntimeError("the task's own fault")
