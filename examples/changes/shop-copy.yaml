# Keeps two tables of a PostgreSQL or MySQL database equal in a SQLite file, until it is stopped.
# Kill it at any moment and run it again: no change is lost, and none is applied twice.
# It needs the connection `shop`, with the tables of shop.sql.
workflow: shop-copy
tasks:
  - name: capture
    mapping:
      source:
        connection: shop
        changes:
          - orders
          - { table: customers, as: buyers, exclude: [card_number] }
        max_held_log: 5GB
      target: { url: "sqlite:shop.db" }
