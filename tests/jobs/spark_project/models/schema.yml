sources:
  - name: raw
    tables:
      - name: orders
      - name: customers
        columns:
          - name: contact
            config: {meta: {pii: email}}

groups:
  - name: finance
    owner: {name: Finance}

models:
  - name: orders
    columns:
      - name: customer_id
        data_tests:
          - relationships:
              arguments: {to: "source('raw', 'customers')", field: id}
              config: {severity: warn}
  - name: revenue
    description: What each customer has paid.
    config: {group: finance}
    columns:
      - name: customer_id
        data_tests: [unique]

exposures:
  - name: board
    type: dashboard
    owner: {name: Finance}
    depends_on: ["ref('revenue')"]
