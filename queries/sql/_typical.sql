-- What the named queries start from. Tools, revisions, drivers and systems are never pooled.
-- These files also run on Spark, so they keep to SQL that both engines read alike.

-- Queries read `measured` rather than `results`, since a selector is applied here.
WITH measured AS NOT MATERIALIZED (
    SELECT *,
        -- A name that covers several products, or none, lines up only within one machine.
        coalesce(hardware_id, model, concat_ws('|', coalesce(machine_id, machine_name, run_id),
            reported_name)) AS hardware
    FROM results
),
-- A variant of a case on one kind of hardware under one driver: the median over its runs.
medians AS (
    SELECT source, hardware, backend, driver_name, driver_version, os_name, case_id, variant_id, unit,
        -- Another tool's log does not say that its like-named devices are alike, so they stay apart.
        CASE WHEN source = 'benchive' THEN '' ELSE device_id END AS namesake,
        max(vendor) AS vendor, max(coalesce(model, reported_name)) AS model, max(kind) AS kind,
        any_value(benchmark) AS benchmark, any_value(revision) AS revision,
        any_value(params) AS params, any_value(variant) AS variant,
        any_value(higher_is_better) AS higher_is_better,
        bool_or(coalesce(hardware_id, model) IS NOT NULL) AS identified,
        -- Over several runs, the interval spans all of theirs.
        CASE WHEN count(ci_low) = count(*) THEN min(ci_low) END AS ci_low,
        CASE WHEN count(ci_high) = count(*) THEN max(ci_high) END AS ci_high,
        median(value) AS value, count(*) AS runs, max(bytes) AS bytes, max(peak) AS peak
    FROM measured
    WHERE status = 'ok'
    GROUP BY source, hardware, backend, driver_name, driver_version, os_name, case_id, variant_id,
        unit, namesake
),
typical AS (
    SELECT *,
        -- Larger is better, whatever the unit.
        CASE WHEN higher_is_better THEN value ELSE 1 / nullif(value, 0) END AS score,
        concat_ws('|', source, hardware, coalesce(backend, ''), coalesce(driver_name, ''),
            coalesce(driver_version, ''), coalesce(os_name, ''), namesake) AS setup,
        -- The case, with a CPU's `threads=all` taken as what every other backend does.
        concat_ws('|', source, benchmark, revision, unit, array_to_string(list_transform(
            list_sort(list_filter(map_keys(params), lambda k: k <> 'threads' OR params[k] <> 'all')),
            lambda k: k || '=' || params[k]), ' ')) AS task
    FROM medians
),
-- Each setup's best variant of each case.
best AS (
    SELECT * FROM (
        SELECT *, row_number() OVER (PARTITION BY setup, task ORDER BY score DESC, variant_id) AS place
        FROM typical
    )
    WHERE place = 1
)
