# A small web shop, trained for eight steps on two v5p chips. Each row of shop.csv is one order.
# The data is synthetic: a few best sellers, a long tail, and now and then a wholesale order.
machine: {preset: v5p, chips: 2}
mode: train
batch_size: 256
data: {path: ../../../workloads/shop.csv, list_separator: "|"}
max_ids_per_partition: 256
max_unique_ids_per_partition: 256

tables:
  - {name: customers, vocab: 1500, width: 32, optimizer: {name: adagrad, learning_rate: 0.01}}
  - {name: countries, vocab: 24, width: 8, optimizer: {name: adagrad, learning_rate: 0.01}}
  - {name: items, vocab: 4000, width: 64, optimizer: {name: adagrad, learning_rate: 0.01}}

features:
  - {name: customer, table: customers}
  - {name: country, table: countries}
  - {name: basket, table: items}
  # The last six items viewed. Shorter lists are filled with 0, which is looked up like any other
  # ID until you add `padding_id: 0`.
  - {name: viewed, table: items}
