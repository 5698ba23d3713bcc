name: slxc
description: Start a real Slurm cluster on the runner, and put Slurm's commands on the path.

inputs:
  slurm:
    description: The release of Slurm, such as "22.05". By default it is the one that the file names.
    default: ""
  file:
    description: A cluster.toml in the workspace. By default it is ./cluster.toml, if that exists.
    default: ""
  registry:
    description: A registry to pull images from before building them, as HOST[:PORT][/REPOSITORY].
    default: ""
  cache-suffix:
    description: Any text. The images get a new cache whenever it changes.
    default: ""

outputs:
  cache-hit:
    description: It is "true" if the images came from the cache.
    value: ${{ steps.restore.outputs.cache-hit == 'true' }}

# Inputs reach the script only as variables, so that no shell reads them as code.
runs:
  using: composite
  steps:
    - id: install
      name: Install slxc
      shell: bash
      env:
        INPUT_SLURM: ${{ inputs.slurm }}
        INPUT_FILE: ${{ inputs.file }}
        INPUT_REGISTRY: ${{ inputs.registry }}
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh" install'

    - id: host
      name: Set up the runner
      shell: bash
      env:
        INPUT_FILE: ${{ inputs.file }}
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh" host'

    - id: key
      name: Name the cache
      shell: bash
      env:
        INPUT_FILE: ${{ inputs.file }}
        INPUT_CACHE_SUFFIX: ${{ inputs.cache-suffix }}
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh" key'

    - id: restore
      uses: actions/cache/restore@v4
      with:
        key: ${{ steps.key.outputs.key }}
        path: ${{ steps.key.outputs.path }}

    - id: images
      name: Load or build the images
      shell: bash
      env:
        INPUT_FILE: ${{ inputs.file }}
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh" images'

    # Now and not at the job's end, so that a failed test does not cost the next run a build.
    - id: save
      if: steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        key: ${{ steps.key.outputs.key }}
        path: ${{ steps.key.outputs.path }}

    - id: up
      name: Start the cluster
      shell: bash
      env:
        INPUT_FILE: ${{ inputs.file }}
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh" up'
