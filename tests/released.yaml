# What release 0.1.0 offered. Each command with its options, and each Python name with its members.
commands:
  demo: --http-port --mqtt-port --once --speed
  track: --category --coast-s --confirm-s --events --fps --memory-s --output --scene-id --smooth
    --smoothing-s --start -o
  serve: --broker --broker-auth --ca-cert --client-cert --client-key --coast-s --config --confirm-s
    --deepstream-topic --embedded-broker --http --http-hosts --http-public --http-token --log-level
    --manager --manager-auth --manager-ca-cert --memory-s --no-zones --prefix --qos --schema --shard
    --smoothing-s --user --zones -c -s
  healthcheck: --config --http --port --ready -c
  calibrate import: --align --output --overwrite --rectified --resolution --units -o
  calibrate points: --camera --focal --into --lens --output --overwrite --resolution --scene-id
    --units -o
  calibrate lens: --board --charuco --marker --model --output --overwrite -o
  calibrate check: --fps --image --output --scene-id -o
  calibrate refine: --all --fps --output --overwrite --scene-id -o
  detect: --batch --broker --embeddings --fps --label --model --output --overwrite --prefix --scene
    --seconds --source-fps --start --threshold -o
  overlay: --fps --output --overwrite --scene-id --seconds --source-fps --start -o
  replay: --broker --loop --prefix --speed
  record: --broker --embeddings --output --overwrite --prefix --seconds -o
  evaluate: --boxes --broker --cameras --data --detector --embeddings --fps --frames --jobs --json
    --junit --report --seed --smooth --speed --stagger --tracker --tracks --via
  convert: --boxes --cameras --detector --embeddings --fps --frames --output --seed --stagger -o
  export: --dataset --format --fps --output --scene --scene-id --start -o
  simulate: --output --seconds --seed --set -o
python:
  Camera: uid resolution matrix rotation position distortion fisheye clock_offset project floor_points
  Frame: camera time boxes scores categories embeddings cuboids metadata
  InputError: args
  Pipeline: push flush run set_scene
  Scene: uid name cameras area classes regions tripwires
  Settings: confirm_s coast_s memory_s smoothing_s
  Track: id category position velocity size heading confidence covariance cameras first_seen
    unseen_for metadata
  Tracker: update set_scene
  Tracks: time ids categories positions velocities sizes headings confidences covariances cameras
    first_seen unseen_for metadata matches
  ZoneMonitor: update counts
  load_scene: __call__
