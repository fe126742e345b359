# Written by Limbwise. Settings are in params.yaml.
stages:
  locate:
    desc: Link the installed package and the rig's files into the workspace, so that DVC can watch them.
    cmd: sh .dvc/stage.sh locate
    params: [normalise.library, normalise.skeleton, normalise.joint_map]
    outs:
      - .limbwise/located.json: {cache: false}
      # Reached through the link, so this stage runs again when the package has gone from where it was.
      - .limbwise/package/py.typed: {cache: false, persist: true}

  fingerprint:
    desc: List the modules that each stage imports, with their hashes.
    cmd: sh .dvc/stage.sh fingerprint
    # In a checkout the last two are symbolic links, which DVC does not follow from the first.
    deps: [.limbwise/package, .limbwise/package/model, .limbwise/package/tasks]
    outs:
      - .limbwise/code: {cache: false}

  starter:
    desc: Make the synthetic starter library, if it is the one in use.
    cmd: sh .dvc/stage.sh starter
    deps: [.limbwise/code/starter.json]
    params: [starter.takes, starter.seed, normalise.library]
    outs: [data/starter]

  normalise:
    desc: Put the takes on one skeleton, as features, and split them.
    cmd: sh .dvc/stage.sh normalise
    deps: [.limbwise/code/normalise.json, .limbwise/rig, "${normalise.library}"]
    params: [normalise]
    outs: [data/normalised, data/survey]

  validate:
    desc: Check takes and captions. Training waits for it.
    cmd: sh .dvc/stage.sh validate
    deps: [.limbwise/code/validate.json, data/survey, data/normalised/codec.json]
    params: [validate, normalise.library, normalise.joint_map, evaluate.protocol, evaluate.guo_folder]
    outs: [data/validated.json, reports/validation]

  limb_mask:
    desc: Derive the limb segments and their attention mask.
    cmd: sh .dvc/stage.sh limb_mask
    deps: [.limbwise/code/limb_mask.json, data/normalised/codec.json]
    outs: [data/limb_mask]

  parent:
    desc: Fetch the model that training starts from, if there is one.
    cmd: sh .dvc/stage.sh parent
    deps: [.limbwise/code/parent.json, data/normalised, data/validated.json]
    params: [parent, embed_text, register.name, register.tracking_uri]
    outs:
      - data/parent
      # A link to the weights or the registry, so that this stage runs again when the REF may mean another model.
      - .limbwise/parent: {cache: false, persist: true}

  train_vqvae:
    desc: Train the tokeniser.
    cmd: sh .dvc/stage.sh train_vqvae
    deps: [.limbwise/code/train_vqvae.json, data/normalised, data/validated.json, data/limb_mask, data/parent]
    params: [train_vqvae, starter.epoch_share]
    outs: [data/tokeniser, reports/curves/train_vqvae.csv]

  tokenise:
    desc: Turn captioned motion into action pairs.
    cmd: sh .dvc/stage.sh tokenise
    deps: [.limbwise/code/tokenise.json, data/normalised, data/tokeniser]
    params: [tokenise]
    outs: [data/pairs]

  embed_text:
    desc: Compute the CLIP features of each distinct caption.
    cmd: sh .dvc/stage.sh embed_text
    deps: [.limbwise/code/embed_text.json, data/normalised/captions.parquet, data/validated.json]
    params: [embed_text]
    outs: [data/text]

  train_generator:
    desc: Train the text-to-token model.
    cmd: sh .dvc/stage.sh train_generator
    deps: [.limbwise/code/train_generator.json, data/pairs, data/text, data/tokeniser, data/parent]
    params: [train_generator, embed_text]
    outs: [data/model, reports/curves/train_generator.csv]

  train_evaluator:
    desc: Train the text-motion matcher behind R-precision and FID.
    cmd: sh .dvc/stage.sh train_evaluator
    deps: [.limbwise/code/train_evaluator.json, data/normalised, data/text]
    params: [train_evaluator]
    outs: [data/evaluator, reports/curves/train_evaluator.csv]

  evaluate:
    desc: Score the model and draw samples.
    cmd: sh .dvc/stage.sh evaluate
    deps:
      - .limbwise/code/evaluate.json
      - data/model
      - data/evaluator
      - data/normalised
      - data/text
      - reports/curves/train_vqvae.csv
      - reports/curves/train_generator.csv
      - reports/curves/train_evaluator.csv
    params: [evaluate]
    outs: [reports/evaluation]
    metrics:
      - reports/metrics.json: {cache: false}

  register:
    desc: Register the model in MLflow, and promote it if it passes the gate.
    cmd: sh .dvc/stage.sh register
    deps: [.limbwise/code/register.json, data/model, data/evaluator, data/normalised, data/text, reports/metrics.json]
    params: [gate, register.name, register.preset, register.tracking_uri]
    outs:
      # Reached through a link to mlruns, so this stage runs again when the registry has gone.
      - .limbwise/registry/registered.json: {cache: false}

plots:
  - Tokeniser: {x: step, y: {reports/curves/train_vqvae.csv: [loss, val_loss]}, y_label: loss}
  - Generator: {x: step, y: {reports/curves/train_generator.csv: [loss, val_loss]}, y_label: loss}
  - Evaluator: {x: step, y: {reports/curves/train_evaluator.csv: [loss, val_loss]}, y_label: loss}
  - reports/evaluation/r_precision.csv: {x: top, y: [generated, real], title: R-precision, y_label: share}
