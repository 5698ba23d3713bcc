# Copy this to .gitlab-ci.yml. The runner must allow privileged containers, as for any Docker in Docker.
slurm:
  image: python:3.13
  services:
    - docker:28-dind
  parallel:
    matrix:
      - SLURM: ["22.05", "24.11"]
  variables:
    DOCKER_HOST: tcp://docker:2376
    DOCKER_TLS_CERTDIR: /certs
    DOCKER_CERT_PATH: /certs/client
    DOCKER_TLS_VERIFY: "1"
    # GitLab caches only what is in the project's folder.
    SLXC_CACHE_DIR: $CI_PROJECT_DIR/.slxc
  cache:
    key:
      prefix: slxc-$SLURM
      files: [requirements-test.txt]
    paths: [.slxc]
    when: always
  script:
    # That file lists your project, and slxc by its path or its Git address.
    - pip install -r requirements-test.txt
    - pytest --slxc-slurm="$SLURM"
