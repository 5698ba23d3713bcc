# docs/ci.md lists the variables and the secrets that this needs.
name: Publish

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  settings:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # Without an address, docker and twine would send the login to a public service.
      - name: The registry and the index are named
        env:
          IMAGE_REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          PACKAGE_INDEX: ${{ vars.PACKAGE_INDEX }}
        run: |
          : "${IMAGE_REGISTRY:?is empty. Set it among the variables of the repository.}"
          : "${PACKAGE_INDEX:?is empty. Set it among the variables of the repository.}"
      - name: The tag is the version
        run: |
          version=$(python3 -c 'import tomllib; print(tomllib.load(open("pyproject.toml", "rb"))["project"]["version"])')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "pyproject.toml has the version $version. Change that, or tag v$version." >&2
            exit 1
          fi

  test:
    needs: settings
    uses: ./.github/workflows/test.yml

  images:
    needs: test
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        slurm: ["22.05", "24.11", "26.05"]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # It returns once a job has run, so no image is pushed that does not start.
      - uses: ./
        with:
          slurm: ${{ matrix.slurm }}
          cache-suffix: ${{ github.ref_name }}
      - name: Push
        env:
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          REGISTRY_USER: ${{ secrets.IMAGE_REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.IMAGE_REGISTRY_PASSWORD }}
        run: |
          docker login --username="$REGISTRY_USER" --password-stdin "${REGISTRY%%/*}" <<<"$REGISTRY_PASSWORD"
          slxc image push "$REGISTRY"

  # Last, since an index takes each version only once.
  wheel:
    needs: images
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build
        run: |
          python3 -m venv .venv
          .venv/bin/pip install build twine
          .venv/bin/python -m build --wheel
      - name: Upload
        env:
          TWINE_REPOSITORY_URL: ${{ vars.PACKAGE_INDEX }}
          TWINE_USERNAME: ${{ secrets.PACKAGE_INDEX_USER }}
          TWINE_PASSWORD: ${{ secrets.PACKAGE_INDEX_PASSWORD }}
        run: .venv/bin/twine upload --non-interactive dist/*.whl
