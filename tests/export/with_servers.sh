#!/usr/bin/env bash
# Runs the SQL tests on PostgreSQL and MySQL too. Each listens only on a socket in a temporary folder.
# Usage: tests/export/with_servers.sh [ENVIRONMENT [PYTEST OPTIONS]]
# ENVIRONMENT is a folder with both servers under bin/. If it lacks them, micromamba installs them there.
set -euo pipefail
cd "$(dirname "$0")/../.."

work=$(mktemp -d)
servers=()
stop() {
    if ((${#servers[@]})); then kill "${servers[@]}" 2>/dev/null || true; fi
    wait
    rm -rf "$work"
}
trap stop EXIT

environment=${1:-$work/environment}
if [[ ! -x $environment/bin/postgres || ! -x $environment/bin/mysqld ]]; then
    action=create
    if [[ -d $environment/conda-meta ]]; then action=install; fi
    micromamba "$action" -q -y -p "$environment" -c conda-forge postgresql mysql-server
fi
bin=$(cd "$environment/bin" && pwd)

as_owner=(env)
if ((EUID == 0)); then # neither server runs as root
    chown nobody "$work"
    as_owner=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
fi

"${as_owner[@]}" "$bin/initdb" -D "$work/postgres" -U tester -A trust -E UTF8 --locale=C --no-sync >/dev/null
"${as_owner[@]}" "$bin/postgres" -D "$work/postgres" -k "$work" -c listen_addresses= -F 2>"$work/postgres.log" &
servers+=($!)

mysqld=("${as_owner[@]}" "$bin/mysqld" --no-defaults --datadir="$work/mysql" --log-error="$work/mysql.log")
"${mysqld[@]}" --initialize-insecure
"${mysqld[@]}" --skip-networking --mysqlx=OFF --skip-log-bin --socket="$work/mysql.sock" &
servers+=($!)

is_ready() { [[ -S $work/mysql.sock ]] && "$bin/pg_isready" -q -h "$work" -U tester -d postgres; }
for _ in {1..120}; do is_ready && break || sleep 0.5; done
is_ready || { cat "$work"/*.log >&2; exit 1; }

CMTC_TEST_SOCKETS=$work .venv/bin/uv run -q --group servers pytest -n0 -q tests/export/test_{dialects,reading_cells}.py "${@:2}"
