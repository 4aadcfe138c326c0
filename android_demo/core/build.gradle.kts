plugins {
    `java-library`
    `java-test-fixtures`
    `maven-publish`
}

tasks.withType<JavaCompile>().configureEach { options.release = 11 }

java.withSourcesJar()

val published = components["java"] as AdhocComponentWithVariants
for (fixtures in listOf("testFixturesApiElements", "testFixturesRuntimeElements")) {
    published.withVariantsFromConfiguration(configurations[fixtures]) { skip() }
}

publishing.publications.create<MavenPublication>("core") {
    artifactId = "hetgan-edge-core"
    from(published)
}

dependencies {
    compileOnly(libs.json) // Android has its own.
    compileOnly(libs.onnxruntime)
    testFixturesImplementation(libs.jna)
    testImplementation(libs.json)
    testImplementation(libs.junit)
    testImplementation(libs.onnxruntime)
}
