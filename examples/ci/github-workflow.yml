# Save as .github/workflows/labels.yml. Findings show beside the lines of a pull request.
# Set the repository variable CPPT_SOURCE to what you install cppt from: a wheel or a git URL.
name: labels

on:
  pull_request:
    paths: ["data/**", "pyproject.toml"]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.14"
      # Without --model, `cppt check` needs only these libraries, and not torch.
      - run: pip install click numpy orjson safetensors tokenizers && pip install --no-deps "$CPPT_SOURCE"
        env:
          CPPT_SOURCE: ${{ vars.CPPT_SOURCE }}
      - run: cppt check data/train.jsonl --against data/test.jsonl --format github
