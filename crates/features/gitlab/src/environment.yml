
# %TITLE%

.in:%NAME%%SCOPE%:
  resource_group: "%STATE%"
  variables:
    TF_STATE_NAME: "%STATE%"

# Plans a merge request. It keeps no plan that could be applied.
review:%NAME%%SCOPE%:
  extends: [".orogen%SCOPE%", ".in:%NAME%%SCOPE%"]
  stage: plan
  needs: ["check%SCOPE%"]
  interruptible: true
  resource_group: review-%LABEL%-$CI_MERGE_REQUEST_IID
  environment: { name: "review/%NAME%", action: prepare }
  rules:
    - if: $CI_MERGE_REQUEST_TARGET_BRANCH_NAME == %BRANCH% && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_PROJECT_ID
  script:
    - initialize%BACKEND%%VARIABLES%%STATE_CHECK%
    - orogen plan -input=false -lock=false -summary -out=plan.bin%VARIABLES%
    - orogen show -format=gitlab%VARIABLES% plan.bin >report.json
    - orogen show -format=html%VARIABLES% plan.bin >plan.html
    - if [ -n "${OROGEN_GITLAB_TOKEN:+set}" ]; then orogen gitlab note -environment=%NAME%%NOTE_FOLDER%%VARIABLES% plan.bin; fi
  artifacts:
    access: developer
    expire_in: 30 days
    expose_as: Plan for %LABEL%
    paths: ["%PREFIX%plan.html"]
    reports:
      terraform: "%PREFIX%report.json"

plan:%NAME%%SCOPE%:
  extends: [".plan%SCOPE%", ".in:%NAME%%SCOPE%"]
  stage: plan
  environment: { name: "%NAME%", action: prepare }
  rules:
    - if: $CI_COMMIT_BRANCH == %BRANCH%
  script:
    - initialize%BACKEND%%VARIABLES%%STATE_CHECK%
    - orogen plan -input=false -lock=false -summary -out=plan.bin%VARIABLES%%LIMIT%
    - orogen show -format=gitlab%VARIABLES% plan.bin >report.json
    - orogen show -format=html%VARIABLES% plan.bin >plan.html
  artifacts:
    reports:
      terraform: "%PREFIX%report.json"

# The pipeline is not green until this has run.
apply:%NAME%%SCOPE%:
  extends: [".apply%SCOPE%", ".in:%NAME%%SCOPE%"]
  stage: apply
  needs: ["plan:%NAME%%SCOPE%"]
  environment: { name: "%NAME%" }
  rules:
    - if: $CI_COMMIT_BRANCH == %BRANCH%
      when: manual
      allow_failure: false
  script:
    - initialize -lockfile=readonly%BACKEND%%VARIABLES%
    - stoppable orogen apply -input=false -lock-timeout=10m -summary%VARIABLES% plan.bin

plan-destroy:%NAME%%SCOPE%:
  extends: [".plan%SCOPE%", ".in:%NAME%%SCOPE%"]
  stage: destroy
  environment: { name: "%NAME%", action: prepare }
  rules:
    - if: $CI_COMMIT_BRANCH == %BRANCH%
      when: manual
      allow_failure: true
  script:
    - initialize%BACKEND%%VARIABLES%%STATE_CHECK%
    - orogen plan -destroy -input=false -lock=false -summary -out=plan.bin%VARIABLES%
    - orogen show -format=html%VARIABLES% plan.bin >plan.html

# Never give this `action: stop`: GitLab can start such a job by itself.
destroy:%NAME%%SCOPE%:
  extends: [".apply%SCOPE%", ".in:%NAME%%SCOPE%"]
  stage: destroy
  needs: ["plan-destroy:%NAME%%SCOPE%"]
  environment: { name: "%NAME%" }
  manual_confirmation: Destroy everything in %TITLE%?
  rules:
    - if: $CI_COMMIT_BRANCH == %BRANCH%
      when: manual
      allow_failure: false
  script:
    - initialize -lockfile=readonly%BACKEND%%VARIABLES%
    - stoppable orogen apply -input=false -lock-timeout=10m -summary%VARIABLES% plan.bin
