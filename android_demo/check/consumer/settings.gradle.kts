// A project that knows the library only from the local Maven repository.
pluginManagement {
    repositories {
        mavenCentral()
        google()
    }
}

dependencyResolutionManagement {
    repositories {
        mavenLocal { content { includeGroup("dev.hetganedge") } }
        mavenCentral()
        google()
    }
    versionCatalogs.create("libs") { from(files("../../gradle/libs.versions.toml")) }
}

include(":app", ":onnx")
