#!/usr/bin/env bash
# Measures some nodes under Slurm, lists the slow ones, and accepts or rejects each.
# sbatch's own variables, such as SBATCH_PARTITION and SBATCH_ACCOUNT, apply.
set -euo pipefail

usage="fleet.sh 'node[001-064]' fleet.toml [options of collect]"
nodes=$(scontrol show hostnames "${1:?$usage}")
expect=${2:?$usage}
shift 2
: "${BENCHIVE_ARCHIVE:?must name a folder or URL that every node can write to}"
[ -r "$expect" ] || { echo "Cannot read $expect." >&2; exit 2; }

round=$(date -u +%Y%m%dT%H%M%S)-$$
mkdir "benchive-$round"
echo "Round $round. Each node's log goes to benchive-$round/." >&2

# A job for each node, so that one that is busy or down holds up no other. At the deadline Slurm
# drops the jobs that are still waiting, and `check` then misses their nodes.
for node in $nodes; do
    collect=(benchive collect --name "$node" --tag "round=$round" "$@")
    sbatch --quiet --job-name="benchive-$round" --nodelist="$node" --exclusive --mem=0 \
        --time="${SBATCH_TIMELIMIT:-30}" --deadline="${DEADLINE:-now+12hours}" \
        --output="benchive-$round/$node.log" --wrap="exec ${collect[*]@Q}" ||
        echo "No job for $node." >&2
done

# A singleton starts when every earlier job of its name has ended.
sbatch --quiet --job-name="benchive-$round" --dependency=singleton --wait --time=1 \
    --output=/dev/null --wrap=true

benchive query outliers "tag.round=$round"
benchive check "tag.round=$round" --expect "$expect"
