# The runner has hilctl, and an ssh key for the bench. On the bench itself, leave out --ssh.
stages: [build, bench]

firmware:
  stage: build
  script:
    - make
  artifacts:
    paths: [build/app.elf]

bench:
  stage: bench
  tags: [bench]
  timeout: 1h
  interruptible: true
  variables:
    BENCH: ci@bench
  script:
    - hilctl --ssh "$BENCH" run --firmware build/app.elf --wait 30m --report-dir reports
  artifacts:
    when: always
    paths: [reports/]
    reports:
      junit: reports/junit.xml
