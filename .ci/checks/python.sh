python_tools=$(node --import tsx scripts/venv.ts test)
"$python_tools/ruff" check python
"$python_tools/ruff" format --check python
(cd python && "$python_tools/mypy")
