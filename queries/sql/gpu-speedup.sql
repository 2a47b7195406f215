-- How much faster is a GPU than the CPU beside it, on the same work?
-- The GPU's best variant is set against the CPU backend's best on all threads, in the same machine.
-- Transfers to and from the GPU are not counted.
-- heading: vendor model backend driver_name driver_version source cpu_model
WITH hosts AS (
    SELECT DISTINCT coalesce(machine_id, run_id) AS host, hardware FROM measured
),
neighbours AS (
    SELECT DISTINCT a.hardware, b.hardware AS cpu_hardware FROM hosts a JOIN hosts b USING (host)
),
cpus AS (
    SELECT task, hardware AS cpu_hardware, model AS cpu_model, variant AS cpu_variant,
        value AS cpu_value, score AS cpu_score
    FROM best
    WHERE backend = 'cpu' AND params['threads'] = 'all'
    QUALIFY row_number() OVER (PARTITION BY task, hardware ORDER BY score DESC, setup) = 1
)
SELECT benchmark, params, vendor, model, backend, value, cpu_model, cpu_value, unit,
    score / nullif(cpu_score, 0) AS speedup,
    variant, cpu_variant, driver_name, driver_version, source, revision, runs
FROM best JOIN neighbours USING (hardware) JOIN cpus USING (task, cpu_hardware)
WHERE kind = 'gpu'
ORDER BY model, setup, cpu_hardware, task
