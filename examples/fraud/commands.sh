# From two CSV files to next week's scores. Run make_data.py first, or use your own folders.
COLUMNS_ARE="--id-column account --label-column status --time-column opened
  --categorical-columns region --source-column payer --target-column payee"

python -m harness audit this-week $COLUMNS_ARE
python -m harness run --datasets this-week $COLUMNS_ARE --out results/fraud
python -m harness predict results/fraud --graph next-week --out scores.csv
