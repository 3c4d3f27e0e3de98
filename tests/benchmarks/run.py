"""Print the benchmark tables of docs/speed.md and dev-docs/benchmarks.md."""

import argparse

import features
import limits
import peers

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help="peers, limits or features; all by default")
parser.add_argument("--shape", action="append", help="for features, such as 5000x100; may be repeated")
parser.add_argument("--kind", action="append", choices=["clean", "mixed"])
parser.add_argument("--through", action="append", choices=["python", "commands", "window"])

if __name__ == "__main__":
    arguments = parser.parse_args()
    parts = arguments.parts or ["peers", "limits", "features"]
    if "peers" in parts:
        peers.main()
    if "limits" in parts:
        limits.main()
    if "features" in parts:
        shapes = [tuple(map(int, shape.split("x"))) for shape in arguments.shape or ()]
        options = {"shapes": shapes, "kinds": arguments.kind, "interfaces": arguments.through}
        features.main(**{name: value for name, value in options.items() if value})
