# Add to .pre-commit-config.yaml. It runs the installed cppt on the data files of a commit, with
# the settings under [tool.cppt] in pyproject.toml.
repos:
  - repo: local
    hooks:
      - id: cppt-check
        name: check the labels
        entry: cppt check
        language: system
        files: ^data/.*\.jsonl(\.gz)?$
        require_serial: true
