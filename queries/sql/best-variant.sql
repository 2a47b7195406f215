-- Which variant is best on each device, and how much does the choice matter?
-- For cases with at least two variants. `gain` is the best over the worst.
-- heading: vendor model backend driver_name driver_version source
WITH worst AS (
    SELECT setup, task, count(*) AS variants, min(score) AS worst_score,
        first(variant ORDER BY score, variant_id) AS worst_variant
    FROM typical
    GROUP BY setup, task
    HAVING count(*) > 1
)
SELECT vendor, model, backend, driver_name, driver_version, benchmark, params, variant, value, unit,
    score / nullif(worst_score, 0) AS gain, worst_variant, variants, source, revision, runs
FROM best JOIN worst USING (setup, task)
ORDER BY model, setup, task
